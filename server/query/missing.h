/* The builds whose code has no names in a profile, and what it weighs. */
#pragma once

#include "query/sites.h"
#include "query/supplied.h"
#include "summary/metric.h"
#include "summary/profile.h"

typedef struct {
    const char *build_id;       /* In hexadecimal; empty for a module that has none. */
    const char *path;           /* One at which it was loaded. */
    const hf_name_table *table; /* What has been supplied and falls short, or NULL. */
    hf_tally self;              /* Charged to one of its unnamed frames. */
    hf_tally total;             /* Of the stacks that have one anywhere. */
    size_t last_stack;          /* Private. */
} hf_missing_build;

/* An array of hf_missing_build that the query owns, the heaviest first. Code that is unnamed although its build's debug
 * information is there, such as a linker's stub, is left out, since nothing more could be supplied. Builds that only
 * `others` has are listed with no weight. */
hf_status hf_missing_builds(const GPtrArray **out, hf_query *query, hf_sites *sites, const hf_profile *profile,
                            const hf_profile *others, hf_metric metric, hf_error *error);
