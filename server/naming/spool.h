/* A file on its way into the data directory. For one thread at a time; every call may wait for the disk. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
    char *path; /* NULL until it is opened, and once it has been kept. */
    int fd;
    uint64_t size_bytes;
} hf_spool;

/* Makes the directory if it is missing. HF_ERR_FULL: the file cannot be made or, below, written. */
hf_status hf_spool_open(hf_spool *out, const char *directory, hf_error *error);
/* Also fails when the disk is nearly full, to leave the store its room. */
hf_status hf_spool_write(hf_spool *spool, const void *data, size_t size_bytes, hf_error *error);
/* Moves it to `path`, durably, over whatever is there. */
hf_status hf_spool_keep(hf_spool *spool, const char *path, hf_error *error);
/* Deletes it unless it was kept. Takes all zeros. */
void hf_spool_close(hf_spool *spool);
