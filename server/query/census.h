/* The present figures of every release, for a monitor that asks again and again. The census remembers what it has
 * added up, so after the first time its cost follows the instances that run, and not the history.
 * Imported files are no part of the present, and are left out. For one thread at a time. */
#pragma once

#include "query/sites.h"
#include "query/supplied.h"

/* How long a release stays listed after its last push, so that its last allocations are seen. */
enum { HF_CENSUS_KEEP_MS = 3600000 };

/* A figure that no instance can tell is NAN. */
typedef struct {
    const char *service, *version;
    int64_t heard_ms;
    double running, lost;              /* Instances. A lost one counts until HF_CENSUS_KEEP_MS after its last push. */
    double alloc_bytes, alloc_objects; /* Ever. They never fall. */

    /* Of the running instances, after hf_census_measure. */
    double live_bytes, live_objects;
    double examined, leaking;     /* Instances. */
    double leak_bytes_per_second; /* Of all suspects on all of them. */
} hf_release_figures;

typedef struct hf_census hf_census;

/* `store`, `suppliers` and what `options` points to must outlive it. */
hf_census *hf_census_new(hf_store *store, const hf_suppliers *suppliers, hf_site_options options);
void hf_census_free(hf_census *census); /* Takes NULL. */

/* `changed` has the id of each instance that has pushed since the last call, or is NULL if any may have. Reading them
 * stops after `budget_ns`, and goes on in the next call. */
hf_status hf_census_update(hf_census *census, const GArray *changed, int64_t budget_ns, hf_error *error);
/* How many are still to be read. */
size_t hf_census_backlog(const hf_census *census);

/* Adds to `out` the hf_release_figures of each release that runs or was heard of lately; none until the whole store has
 * been read once. They belong to the census. */
hf_status hf_census_list(GPtrArray *out, hf_census *census, hf_error *error);
/* Completes the figures of some of those just listed. Looking for leaks stops after `leak_budget_ns`: the instances
 * that have waited longest go first, and the others keep their last results. `wider` is NULL, or where to look for
 * parents that the store lacks. */
hf_status hf_census_measure(hf_census *census, const GPtrArray *releases, int64_t leak_budget_ns, hf_query *wider,
                            hf_error *error);
