/* What the files of the reader share. */
#pragma once

#include <glib.h>

#include "ledger/layout.h"
#include "ledger/reader.h"

struct hf_ledger_reader {
    int fd;
    char *path;
    GStringChunk *texts;
    hf_identity identity;
    int64_t start_mono_ns;
    uint32_t local_pid;
    bool lock_is_lost, is_on_demand, ended;
    uint64_t clock_age_ns; /* The highest that hf_ledger_age_ns has given. */
    uint64_t alive_age_ns; /* The latest at which the host is known to have lived. */

    uint32_t stack_count;
    hf_ledger_history_counters history; /* At the latest reading. */
    GArray *allocated;                  /* Of hf_tally, by row, as last read. */
    GPtrArray *modules;                 /* Of hf_ledger_module. */
    GHashTable *text_pairs;             /* From an offset in the ledger's texts to an hf_label. */
    hf_ledger_call_counters calls;
    bool has_host_warning;
    const char *work_units[HF_MAX_WORK_UNITS];
};

hf_status hf_ledger_corrupt(const hf_ledger_reader *reader, const char *what, hf_error *error);

hf_status hf_ledger_copy(void *out, const hf_ledger_reader *reader, size_t offset, size_t size_bytes, hf_error *error);

/* Copies a field of hf_ledger_file, or one element of a table. */
#define HF_LEDGER_COPY(out, reader, field, error)                                                                      \
    hf_ledger_copy((out), (reader), offsetof(hf_ledger_file, field), sizeof(((hf_ledger_file *)0)->field), (error))

/* For an hf_bad_call. Empty if there was none. */
const char *hf_ledger_bad_call_warning(uint32_t kind);

/* Valid UTF-8 that lasts as long as the reader, from a field that may lack its NUL. */
const char *hf_ledger_keep_text(hf_ledger_reader *reader, char *field, size_t field_bytes);

/* False if a figure is impossible. */
bool hf_ledger_settle_tally(hf_tally *tally);

/* The last part of hf_ledger_read. */
hf_status hf_ledger_read_freed(hf_profile *out, hf_ledger_reader *reader, hf_error *error);
