/* The bytes of a file as it grows, is rotated and is truncated, or those of a pipe. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/status.h"

enum { HF_TAIL_OVERLAP_BYTES = 1024, HF_TAIL_PIECE_BYTES = 64 << 10 };

typedef enum {
    HF_TAIL_DATA,
    HF_TAIL_IDLE,     /* Nothing came for a tenth of a second. */
    HF_TAIL_NEW_LOG,  /* The file was truncated or moved away. What follows is another log, from its start. */
    HF_TAIL_REPLACED, /* It was deleted or overwritten. What follows may be a longer copy of it. */
    HF_TAIL_END,      /* Of a pipe. */
} hf_tail_event;

typedef struct {
    const char *data; /* The piece of HF_TAIL_DATA. */
    size_t size_bytes;
    bool is_stream; /* What is not read now holds up its writer. */

    /* Private. */
    const char *path;
    int fd;
    off_t offset;
    size_t kept_bytes;
    char kept[HF_TAIL_OVERLAP_BYTES]; /* What lies just before the offset. */
    char buffer[HF_TAIL_OVERLAP_BYTES + HF_TAIL_PIECE_BYTES];
} hf_tail;

/* "-" is stdin. HF_ERR_NOT_FOUND: there is no such file yet, but the tail is usable and waits for one. HF_ERR_IO: it
 * cannot be read. Call hf_tail_close in any case. */
hf_status hf_tail_open(hf_tail *tail, const char *path, hf_error *error);
void hf_tail_close(hf_tail *tail);
/* HF_ERR_IO: a file may recover, but a pipe will not. */
hf_status hf_tail_next(hf_tail_event *out, hf_tail *tail, hf_error *error);
