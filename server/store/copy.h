/* What backing up and restoring need of the store. */
#pragma once

#include <stddef.h>

#include "store/store.h"

/* The store's files in a data directory. A server refuses a database without its format, so that is restored last. */
#define HF_STORE_FORMAT_FILE "format"
#define HF_STORE_DATABASE_FILE "data.mdb"
#define HF_STORE_LOCK_FILE "server.lock"

/* Opens an existing store for hf_store_copy alone, whether or not a server in another process is using it. Fails as
 * hf_store_open does. */
hf_status hf_store_open_beside(hf_store **out, const char *directory, hf_error *error);

enum { HF_COPY_PIECE_BYTES = 1 << 16 }; /* The most that hf_store_copy yields at once. */

/* Takes the next bytes, of which there is at least one. Stops the copy by failing. */
typedef hf_status (*hf_sink_fn)(void *context, const void *data, size_t size_bytes, hf_error *error);

/* From any thread: yields the database's file as of one commit, without its free pages. Writing goes on, but reuses no
 * page until this returns, so `sink` must not wait for a client. */
hf_status hf_store_copy(hf_store *store, hf_sink_fn sink, void *context, hf_error *error);

/* Makes the directory if it is missing, and keeps servers out of it until the descriptor is closed.
 * HF_ERR_MISMATCH: one is using it. */
hf_status hf_store_lock(int *out_fd, const char *directory, hf_error *error);

/* `text` is that of a format file, and `owner` what to call the data. HF_ERR_MISMATCH: this version cannot read it. */
hf_status hf_store_judge_format(const char *text, const char *owner, hf_error *error);

/* Of a file or a directory; gives zero or an errno. A new file survives a power cut only once both have been synced. */
int hf_store_sync(const char *path);
