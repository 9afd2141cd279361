/* A file's content in pieces, read once from its start, and unpacked if it is gzip or zstd. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/status.h"

enum {
    HF_INPUT_PIECE_BYTES = 64 << 10,
    HF_MAX_INPUT_GIB = 2,
    HF_MAX_UNPACKED_GIB = 8,
    /* Past this size, content may be only so many times its file. That stops a bomb within a second or two. */
    HF_FREELY_UNPACKED_MIB = 256,
    HF_MAX_UNPACKED_RATIO = 500,
};

/* Hears how much of the file has been read, and can end the reading by failing. */
typedef struct {
    hf_status (*watch)(void *context, uint64_t read_bytes, hf_error *error);
    void *context;
} hf_input_watcher;

/* `data` has the piece in hand and then a NUL. Every piece but the last is full, and the one after that is empty. */
typedef struct {
    size_t size_bytes;
    uint64_t offset; /* Of the piece, in the content. */
    char data[HF_INPUT_PIECE_BYTES + 1];

    /* Private. */
    FILE *file;
    hf_input_watcher watcher;
    uint64_t read_bytes;
    struct hf_input_layer *top;
} hf_input;

/* Reads the first piece, and fails as hf_input_advance does. `watcher` may be NULL. Close `*out` on failure too. */
hf_status hf_input_open(hf_input **out, FILE *file, const hf_input_watcher *watcher, hf_error *error);
/* Leaves the file open. */
void hf_input_close(hf_input *input);

/* Reads the next piece. HF_ERR_IO. HF_ERR_MALFORMED: the packing is cut or damaged. HF_ERR_LIMIT. */
hf_status hf_input_advance(hf_input *input, hf_error *error);
