/* Leak suspects across a selection. */
#pragma once

#include "analysis/leak.h"
#include "query/quality.h"
#include "query/sites.h"

/* Of a larger selection, those that run are examined first, and then the latest. */
enum { HF_MAX_LEAK_INSTANCES = 1000 };

typedef struct {
    const char *service, *name;
    uint32_t function;
    const hf_site *site;   /* Its stack that grew most, where it grew fastest. NULL until hf_leaks_find_sites. */
    hf_growth_mean growth; /* For each instance on which it is a suspect. */
    size_t instances, running_instances;
    size_t examined_instances; /* Of its service. */
    GPtrArray *versions;       /* const char *: of those instances. */
    double live_bytes;         /* On the running ones, or if there is none on the fastest. */
    const hf_instance *fastest;
    hf_range fastest_window;
    /* Until the first of the running ones meets its cgroup's limit, if all its suspects keep growing; else NAN. */
    double seconds_to_limit;
} hf_suspect;

typedef struct {
    hf_suspect *const *suspects; /* The fastest first. */
    size_t count;
    hf_quality quality; /* Of the instances that were examined: those with two readings or more. */
} hf_leaks;

/* The query owns what the result points to. */
hf_status hf_leaks_gather(hf_leaks *out, const hf_selection *selection, hf_sites *sites, hf_error *error);
/* For the first `count` suspects. `sites` are those with which they were gathered. */
hf_status hf_leaks_find_sites(const hf_leaks *leaks, size_t count, hf_query *query, hf_sites *sites, hf_error *error);
