/* Pushes on their way to the server, a few at a time, and the pause after one fails. Not thread safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "wire/push.h"

typedef struct hf_link hf_link;

/* HF_OK: `ack` is the answer. HF_ERR_MISMATCH: the server says that the push contradicts what it has of the instance.
 * HF_ERR_IO: it may or may not have arrived, and should be sent again. HF_ERR_FULL: the same, but it is
 * only its service that the server holds back, until `retry_ns` on the monotonic clock. The link has logged the cause.
 */
typedef void (*hf_link_done)(void *context, hf_status status, const hf_ack *ack, int64_t retry_ns);

/* HF_ERR_MALFORMED: a bad URL. */
hf_status hf_link_new(hf_link **out, const char *server_url, hf_error *error);
/* Abandons the pushes in flight, without calling back. */
void hf_link_free(hf_link *link);

/* When the next push may be sent, on the monotonic clock; INT64_MAX while that depends on an answer. */
int64_t hf_link_ready_ns(const hf_link *link);
/* Cuts a pause down to about a second, for news that someone may be waiting for. Not a Retry-After. */
void hf_link_hasten(hf_link *link);
/* Ends the pause, as if nothing had failed. */
void hf_link_forgive(hf_link *link);
/* Whether the latest push failed. */
bool hf_link_is_down(const hf_link *link);
/* Only when ready. Takes over `body`. `done` is called once, perhaps before this returns. */
void hf_link_send(hf_link *link, GByteArray *body, hf_link_done done, void *context);

enum { HF_LINK_WAIT_FDS = 3 };
/* Waits until `until_ns`, an answer, or input on one of `fds`, of which any may be -1. Returns those that have input,
 * as a bit each. */
unsigned hf_link_wait(hf_link *link, const int fds[HF_LINK_WAIT_FDS], int64_t until_ns);
