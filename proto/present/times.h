/* Times as people give them. */
#pragma once

#include <stdint.h>

#include "base/status.h"

/* Reads RFC 3339, Unix seconds, "now" or "now-1h". HF_ERR_MALFORMED: the error shows the forms that are taken. */
hf_status hf_time_parse(int64_t *out_ms, const char *text, int64_t now_ms, hf_error *error);
