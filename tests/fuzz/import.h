/* One import from memory, as the fuzzer and the replay of its corpus run it. */
#pragma once

#include "formats/import.h"

/* `reader` is NULL to choose by the content. Aborts if a refusal has no cause, or if what is read is no valid push. */
hf_status hf_fuzz_import(const hf_reader *reader, const void *data, size_t size_bytes, hf_error *error);

/* libFuzzer's entry. $FUZZ_FORMAT names the reader. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
