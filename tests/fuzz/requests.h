/* One request of a Pyroscope client from memory, as the fuzzer and the replay of its seeds run it. */
#pragma once

#include "pyroscope/upload.h"

/* The first line is `proto`, `json` or the `name` of a multipart form, whose boundary is "b", and the rest is the body.
 * Counts its heap profiles. Aborts if a refusal has no cause, or if a sender's labels make no valid push. */
hf_status hf_fuzz_request(size_t *out_count, const void *data, size_t size_bytes, hf_error *error);

/* libFuzzer's entry. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
