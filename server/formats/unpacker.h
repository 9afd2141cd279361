/* Private to input.c: one layer of packing, undone as a stream. */
#pragma once

#include <stdbool.h>

#include "formats/input.h"

typedef struct hf_unpacker hf_unpacker;

/* Fills all of `buffer` but at the end. */
typedef hf_status (*hf_fill_fn)(size_t *out_bytes, void *source, char buffer[HF_INPUT_PIECE_BYTES], hf_error *error);

/* NULL if `start`, the source's first piece, is not packed. */
hf_unpacker *hf_unpacker_new(const char *start, size_t size_bytes, hf_fill_fn fill, void *source);
void hf_unpacker_free(hf_unpacker *unpacker);
hf_status hf_unpacker_fill(size_t *out_bytes, hf_unpacker *unpacker, char buffer[HF_INPUT_PIECE_BYTES],
                           hf_error *error);
