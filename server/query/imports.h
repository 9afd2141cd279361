/* An imported file does not run. What it says of the heap holds until a newer file with its labels comes. */
#pragma once

#include "query/instance.h"

/* From each of these that is an import, to the next of its release and label set, if there is one. */
GHashTable *hf_imports_find_successors(const hf_instance *const *instances, size_t count);

/* Its allocations were counted over a time that it does not tell, so they give no rate. */
static inline bool hf_instance_lacks_duration(const hf_instance *instance) {
    return instance->identity.imported && !instance->progress.end_age_ns;
}

/* For putting releases in order. A file goes by when it was taken, since a longer run would seem the older. */
int hf_instance_compare_arrival(const hf_instance *a, const hf_instance *b);
