/* Sizes and durations as people write them. Nothing here allocates, and the parsers ignore the locale. */
#pragma once

#include <stdint.h>

#include "base/status.h"

/* Reads "4096", "512KiB", "1.5 MB" or "2g", in any letter case. KiB, MiB, GiB and TiB and their first letters alone are
 * powers of 1,024; kB, MB, GB and TB are powers of 1,000. HF_ERR_MALFORMED: anything else, or 2^63 and more. */
hf_status hf_parse_bytes(uint64_t *out_bytes, const char *text);

/* Reads "50us", "100ms", "10s", "1.5m", "1h30m", "7d" or "2w"; a bare number is seconds.
 * HF_ERR_MALFORMED: anything else, or more than 290 years. */
hf_status hf_parse_duration(int64_t *out_ns, const char *text);

/* Short text by value, to be used within one expression: printf("%s", hf_format_bytes(n).text). */
typedef struct {
    char text[32];
} hf_short_text;

hf_short_text hf_format_bytes(double bytes);      /* "512 B", "1.50 KiB", "768 MiB" */
hf_short_text hf_format_count(double count);      /* "0.25", "12", "9999", "12.3 k", "1.79 M" */
hf_short_text hf_format_duration(double seconds); /* "250 ms", "12.0 s", "3.50 min", "2.00 h", "20.0 d" */
