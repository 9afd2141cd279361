/* The names that were supplied for builds, as files under one directory. Stored stacks are never rewritten: queries lay
 * these names over them. Thread safe. */
#pragma once

#include "naming/indexer.h"
#include "naming/spool.h"
#include "symbols/name_table.h"

#define HF_MAX_SYMBOL_FILE_BYTES (UINT64_C(16) << 30)

/* What a backup holds of a data directory. Copied in this order, they lose no build that is being completed. */
#define HF_LIBRARY_TREES "symbols/waiting", "symbols/supplements", "symbols/names"

typedef struct hf_library hf_library;

/* The caller has the data directory to itself. What an earlier server left half received is deleted. A limit of zero
 * takes its default. */
hf_library *hf_library_new(const char *data_directory, hf_worker_limits limits);
/* Makes the additions under way, and all later ones, fail at once. */
void hf_library_stop(hf_library *library);
bool hf_library_is_stopping(const hf_library *library);
void hf_library_free(hf_library *library); /* Takes NULL. */

/* Where to open the spool of a file that is to be added. */
const char *hf_library_spool_directory(const hf_library *library);

typedef struct {
    hf_indexed file;
    bool is_used;     /* False if what was there is as good. */
    size_t completed; /* For a supplement: the builds that had waited for it. */
} hf_addition;

/* Takes as long as the indexer does, and fails as it does. On success the names are durable, and queries see them.
 * HF_ERR_MISMATCH also if `expected` is not NULL and not the file's build id. The caller still closes the spool. */
hf_status hf_library_add(hf_addition *out, hf_library *library, hf_spool *file, const char *expected, hf_error *error);

/* Is shown each table of names that is made, and each supplement, before it is kept. Its failure is the addition's. */
typedef hf_status (*hf_library_sharer)(void *context, const char *build_id, bool is_supplement, int fd,
                                       hf_error *error);
/* Before the first addition. */
void hf_library_share(hf_library *library, hf_library_sharer share, void *context);
/* Keeps what another library has shared, durably. The caller still closes the spool.
 * HF_ERR_MALFORMED: it is no such thing. HF_ERR_FULL, HF_ERR_IO: it cannot be written now. */
hf_status hf_library_adopt(hf_library *library, const char *build_id, bool is_supplement, hf_spool *file,
                           hf_error *error);

/* Build ids are in hexadecimal here. The caller frees the table, which is NULL if there is none. */
hf_name_table *hf_library_open_table(const hf_library *library, const char *build_id);
/* NULL, or the supplement without which the build's debug file cannot be read. Free with g_free. */
char *hf_library_awaited_supplement(const hf_library *library, const char *build_id);

/* A set of the builds whose names came before that time. */
GHashTable *hf_library_list_old(const hf_library *library, int64_t before_ms);
/* Of the files that came before that time, removes the names of `builds`, supplements, and those that wait for one. */
void hf_library_remove_old(hf_library *library, GHashTable *builds, int64_t before_ms);
