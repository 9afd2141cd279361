/* The data directory. One thread writes (store/writer.h) while any number read snapshots (store/view.h). */
#pragma once

#include <stdint.h>

#include "base/status.h"

enum { HF_STORE_FORMAT_VERSION = 1 };

typedef struct hf_store hf_store;

/* Creates the directory, and its parents, if missing.
 * HF_ERR_MISMATCH: it holds another format version, or another server is using it. HF_ERR_IO: it cannot be used. */
hf_status hf_store_open(hf_store **out, const char *directory, hf_error *error);
/* Every view and the writer must have ended. Takes NULL. */
void hf_store_close(hf_store *store);

typedef struct {
    uint64_t used_bytes, available_bytes; /* Of the database's file, and on its file system. */
    uint64_t instances;
    uint64_t held_bytes; /* The part of the file that holds records. */
} hf_store_size;

/* From any thread. HF_ERR_IO: the store cannot be read. */
hf_status hf_store_read_size(hf_store_size *out, hf_store *store, hf_error *error);
