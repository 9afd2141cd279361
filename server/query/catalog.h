/* The releases that a selection's instances belong to. */
#pragma once

#include "query/selection.h"

typedef struct {
    const hf_instance *first; /* Its oldest instance, which has its service and version. */
    size_t instances, running, running_at_end, imported;
    uint32_t metrics; /* A bit for each hf_metric that any of them tells. */
    int64_t last_seen_ms;
} hf_release;

/* An array of hf_release, by service name and then oldest first, to release with g_array_unref. */
GArray *hf_catalog_releases(const hf_selection *selection);
/* How many releases from `start` on are of the same service. */
size_t hf_catalog_service_size(const GArray *releases, size_t start);
