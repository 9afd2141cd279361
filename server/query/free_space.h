/* The fragmentation estimate of an instance: its latest histogram of free blocks, against the typical mix of the
 * selected instances of its release. Instances cannot use each other's blocks, so each is estimated alone. */
#pragma once

#include "query/selection.h"

/* Of one instance, or the sum of many. All zeros is no estimate. */
typedef struct {
    size_t instances;
    size_t without_large; /* Those whose mix has no large size. */
    const char *heap;     /* NULL if they differ. */
    double free_bytes, unusable_bytes, coarse_bytes, rss_bytes;
    double age_s, count_s; /* How old the histogram is, and what it cost the host. The highest. */
    double estimate_s;
} hf_free_space;

typedef struct {
    const hf_selection *selection;
    uint64_t large_bytes;
    GHashTable *mixes; /* Private. */
} hf_free_space_study;

/* It lasts as long as the query. */
hf_free_space_study hf_free_space_begin(const hf_selection *selection, uint64_t large_bytes);

/* `reading` is the instance's last. There is no estimate if it has no histogram from within the range or before, or
 * nothing was allocated in the range. */
hf_status hf_free_space_estimate(hf_free_space *out, hf_free_space_study *study, const hf_instance *instance,
                                 const hf_span *reading, hf_error *error);

void hf_free_space_add(hf_free_space *sum, const hf_free_space *more);
