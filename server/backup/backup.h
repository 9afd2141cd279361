/* A data directory as one checksummed file: its database as of one commit, and the symbols that were supplied. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#include "store/copy.h"

/* From any thread. `store` is that of `directory`. The backup has all that was acknowledged before the call. It fails
 * as hf_store_copy does, and what that asks of `sink` holds here. */
hf_status hf_backup_write(hf_store *store, const char *directory, hf_sink_fn sink, void *context, hf_error *error);

/* Whether it starts as a backup of any version does. */
bool hf_backup_is_one(FILE *file);

typedef struct {
    FILE *file;
    const char *name;             /* What errors call it. */
    const atomic_bool *must_stop; /* May be NULL. */
} hf_backup_source;

typedef struct {
    int64_t taken_ms;
    uint64_t unpacked_bytes, symbol_files;
} hf_backup_facts;

/* Reads it through, and writes nothing.
 * HF_ERR_MALFORMED: it is no backup, or is cut or damaged. HF_ERR_MISMATCH: it is of a later format. */
hf_status hf_backup_check(hf_backup_facts *out, const hf_backup_source *source, hf_error *error);

/* Makes `directory`, which must be missing or empty, the backup's data directory, durably. A failure removes what was
 * written, and what a crash leaves is refused by servers. Fails as hf_backup_check and hf_store_lock do, and with
 * HF_ERR_MISMATCH if the directory holds anything. */
hf_status hf_backup_restore(hf_backup_facts *out, const hf_backup_source *source, const char *directory,
                            hf_error *error);
