/* A simulated service in two releases, sampled as the probe would, and judged by the real analysis. */
#pragma once

#include "analysis/verdict.h"

/* The site that `growth` applies to. It has a tenth of the bytes. */
enum { FLEET_TARGET = 0 };

/* A spread is the deviation of a logarithm, drawn afresh for each instance. */
typedef struct {
    int instances[HF_SIDE_COUNT];
    int sites;
    bool is_even;         /* The other sites share alike, not by Zipf's law. */
    double bytes;         /* Allocated by an instance with the usual load. It holds 256 MiB. */
    double spread;        /* Of each site's cost per request. */
    double noisy_part;    /* Of the sites but the target: those whose spread is 25%. */
    double shared_spread; /* Of all sites' costs together. */
    double family_spread; /* Of each of four families of sites. */
    double load_spread;   /* Of the number of requests. */
    double head_traffic;  /* Relative to the base. */
    bool restarts;        /* Half of the instances have lived between a thousandth and all of the time. */
    bool per_second;      /* There is no work counter. */
    double growth;        /* Of the target's calls in the head. */
    double shared_growth; /* Of all sites' calls. */
} fleet;

/* 500 sites, 50 GiB an instance, 5% spread, load that varies by 20%, and a work counter. */
fleet fleet_usual(int base_instances, int head_instances);

typedef struct {
    int runs;
    int verdicts[HF_REGRESSION + 1];
    int caught;  /* Runs that flagged the target's allocated bytes as a regression. */
    int covered; /* Runs whose interval for the total of allocated bytes held the truth. */
    /* The medians of what the answers said. */
    double target_detectable, total_detectable, needed_instances;
} fleet_outcome;

/* Each run draws a new service. With `looks` above zero a bot polls as the data comes in, and stops at a flag. */
fleet_outcome fleet_simulate(const fleet *model, int runs, int looks, uint32_t seed);

static inline int fleet_alarms(const fleet_outcome *outcome) {
    return outcome->verdicts[HF_REGRESSION] + outcome->verdicts[HF_IMPROVEMENT];
}
