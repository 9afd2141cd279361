/* The uplink's log: standard error, or a file of bounded size. Not thread safe. */
#pragma once

#include <stdbool.h>

#define HF_UPLINK_LOG_NAME "uplink.log"
#define HF_LOG_PREFIX " heapfleet-uplink: " /* Between a line's time and its message. */

enum { HF_LOG_MAX_BYTES = 128 << 10, HF_LOG_QUIET_S = 60 };

/* From now on lines go to this file, or with NULL to standard error. A file that reaches HF_LOG_MAX_BYTES replaces
 * "<path>.1". */
void hf_log_to(const char *path);

/* Writes the time and the message, made printable, on one line. The same message is written once in HF_LOG_QUIET_S. */
void hf_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether HEAPFLEET_DEBUG asks for details: it is set, and not to 0. */
bool hf_log_is_debugging(void);
