/* Fetches debug files into the library, on a thread of its own, from the debuginfod servers that the operator named.
 * DEBUGINFOD_URLS is not read: distributions set it to their public servers unasked. */
#pragma once

#include "naming/library.h"

typedef struct hf_debuginfod hf_debuginfod;

/* `urls` ends with NULL. HF_ERR_MALFORMED: one is no http or https URL. */
hf_status hf_debuginfod_new(hf_debuginfod **out, const char *const *urls, hf_library *library, hf_error *error);
/* Stop the library first, which ends a fetch under way. Takes NULL. */
void hf_debuginfod_free(hf_debuginfod *debuginfod);

/* Has the build fetched, unless it was tried lately or the library has its lines. Thread safe, and never waits. */
void hf_debuginfod_want(hf_debuginfod *debuginfod, const uint8_t *build_id, size_t size_bytes);
