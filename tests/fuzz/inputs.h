/* The inputs that are not files to import, as the fuzzer and the replay of their seeds run them. Each function aborts
 * on a broken promise, and gives whether all of its input was accepted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef bool (*hf_fuzz_fn)(const uint8_t *data, size_t size_bytes);

/* Pushes with "\n--\n" between them are decoded, applied to an empty store, rolled up and read back. */
bool hf_fuzz_push(const uint8_t *data, size_t size_bytes);

/* A selector is parsed, and its matchers are tried. */
bool hf_fuzz_selector(const uint8_t *data, size_t size_bytes);

/* A sound ledger is overwritten in places, read, and made into a push. A patch is
 * a byte for the table, two for the offset in it, low byte first, one for the length, and then that many bytes. */
bool hf_fuzz_ledger(const uint8_t *data, size_t size_bytes);

/* By its folder's name in inputs/. */
hf_fuzz_fn hf_fuzz_find(const char *name);

/* An empty directory, the same one each time, which is removed at exit. */
const char *hf_fuzz_scratch(void);

/* libFuzzer's entry. $FUZZ_INPUT is the name. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
