/* Names that were supplied for a build, laid over the frames that were stored without names or without lines. */
#pragma once

#include "naming/debuginfod.h"
#include "query/query.h"
#include "store/view.h"

typedef struct {
    hf_library *library;
    hf_debuginfod *debuginfod; /* NULL unless the operator asked for it. */
} hf_suppliers;

/* Whether a debug file could tell more than the location does. */
static inline bool hf_location_is_poor(const hf_location *location) {
    return location->build_id_bytes &&
           (!location->frame_count || !*location->frames[0].function || !*location->frames[0].file);
}

/* Without this, a query sees the names as they were stored. `suppliers` must outlive it. */
void hf_query_use_suppliers(hf_query *query, const hf_suppliers *suppliers);

/* The table of the location's build as the query first saw it, or NULL. */
const hf_name_table *hf_query_name_table(hf_query *query, const hf_location *location);

/* Replaces the frames of a poor location if better ones were supplied. They last as long as the query. */
void hf_query_supply_names(hf_query *query, hf_stored_location *stored);
