/* The distinct locations and stacks of one reading. Readers use sites.h. */
#pragma once

#include "formats/sites.h"

typedef struct {
    uint64_t key;
    hf_location location;
} hf_keyed_location;

struct hf_site_table {
    GStringChunk *bytes;
    GHashTable *texts;    /* A set. */
    GPtrArray *locations; /* hf_keyed_location */
    GHashTable *by_key;   /* A set of those. */
    GArray *stacks;       /* hf_stack */
    GHashTable *flags;    /* By stack key: its flags plus one. */
    GPtrArray *blocks;    /* For g_free. */
    size_t size_bytes;
    hf_sketch sizes, large_sizes;
    hf_tally totals[3]; /* Allocated, live and at the peak. */
};

hf_site_table *hf_site_table_new(void);
void hf_site_table_free(hf_site_table *table);
/* HF_STACK_TRUNCATED and HF_STACK_OVERFLOW. */
uint32_t hf_site_table_flags(const hf_site_table *table, uint64_t stack);
/* The key of [other]. */
uint64_t hf_site_table_other(hf_site_table *table);
/* Of a stack whose locations are the table's. */
uint64_t hf_site_table_key_of(const hf_stack *stack);
/* Leaves the stacks' keys stale. */
void hf_site_table_change_locations(hf_site_table *table, hf_relocate_fn change, void *context);
