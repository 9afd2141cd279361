/* A ledger together with its modules. The reader can be closed and opened again, while the modules stay held. */
#pragma once

#include "uplink/gauges.h"
#include "uplink/modules.h"

typedef struct {
    char *path;
    hf_modules *modules;
    GHashTable *held; /* A set of hf_module. */

    /* These last while it is open. */
    hf_ledger_reader *reader;
    GHashTable *by_loaded; /* From the reader's hf_ledger_module to an hf_module. */
    size_t opened_count;   /* Of the reader's modules, from the first. */
    hf_gauge_files gauge_files;
    bool was_read;
    const char *work_units[HF_MAX_WORK_UNITS];
} hf_source;

void hf_source_init(hf_source *source, const char *path, hf_modules *modules);
void hf_source_fini(hf_source *source);

/* Does nothing if it is open. Fails as hf_ledger_reader_new does. */
hf_status hf_source_open(hf_source *source, hf_error *error);
void hf_source_close(hf_source *source);

/* As hf_ledger_read, and opens the modules that are new. `reading` may be NULL. */
hf_status hf_source_read(hf_ledger_reading *reading, hf_source *source, hf_error *error);

hf_module *hf_source_module(hf_source *source, const hf_ledger_module *loaded);
/* Whether names are still being looked up in one of its modules. */
bool hf_source_awaits_names(const hf_source *source);
/* How many places are known in its modules. */
size_t hf_source_place_count(const hf_source *source);
