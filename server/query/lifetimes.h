/* How long a selection's freed blocks lived and how old its live ones are, by allocating function. */
#pragma once

#include "query/quality.h"
#include "query/sites.h"
#include "summary/lifetime.h"

typedef struct {
    const hf_site_frame *frame; /* NULL for the sum of all. */
    hf_tally allocated;
    hf_tally freed[HF_LIFETIME_CLASS_COUNT], live[HF_LIFETIME_CLASS_COUNT];
    hf_tally short_lived;
} hf_lifetime_site;

typedef struct {
    hf_lifetime_site all;
    const hf_lifetime_site *const *sites; /* Those with the most short-lived blocks first. */
    size_t site_count;
    hf_quality quality;
    double instance_seconds; /* The time that the instances spent in the range, added up. */
    /* Ages come from the instances that run at the range's end or, if none does, at the last moment when any did. Only
     * an instance's latest ages are kept, so one that sent any after the range has none. */
    size_t aged_instances;
} hf_lifetimes;

/* `function` may be NULL. Blocks freed in a class below `first_long_class` are short-lived. Imported files are left
 * out. The query owns the result. */
hf_status hf_lifetimes_gather(const hf_lifetimes **out, const hf_selection *selection, hf_sites *sites,
                              const char *function, unsigned first_long_class, hf_error *error);
