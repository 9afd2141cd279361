/* A simulated fleet, whose processes make the pushes that agents would. docs/performance.md describes its workload. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "wire/push.h"

typedef struct {
    const char *service;
    int services, instances, stacks, sites, seed;
    int64_t start_ms, end_ms, interval_ms;
    int64_t fold_ms, fold_until_ms;  /* Until then a push covers `fold_ms`, as a folded backlog does. */
    int64_t lifetime_ms, release_ms; /* Zero for never. */
    double new_share;                /* Of the first processes: those that have yet to define their stacks. */
    double canary;                   /* The share of instances that are one release ahead. */
} fleet_options;

/* code.c: one release's stacks, the busiest first. */
enum { FLEET_DEPTH = 20 };

typedef struct {
    char version[16];
    uint8_t build_id[20];
    hf_location *locations;
    hf_frame *frames;
    const hf_location **paths;
    hf_stack *stacks;
    GStringChunk *names;
    atomic_bool *acknowledged; /* For each service, for each stack. */
} fleet_code;

static inline uint64_t fleet_mix(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

fleet_code *fleet_code_new(const fleet_options *options, int release);
void fleet_code_free(void *code);

/* process.c: an instance's place in the fleet, which one process after another fills. */
typedef struct fleet_process fleet_process;

typedef struct {
    fleet_options options;
    double *chances; /* Of each stack or a busier one. */
    fleet_process **processes;
    GMutex lock;
    GHashTable *releases;
    /* Of what was acknowledged. */
    _Atomic uint64_t pushes, started, allocated_bytes, body_bytes, resent;
    _Atomic int64_t live_bytes;
    int64_t flooded_ms; /* When fleet_flood began to send. */
} fleet;

void fleet_init(fleet *f, const fleet_options *options);
void fleet_fini(fleet *f);

/* When the process's next push ends, or INT64_MAX if it has none left. */
int64_t fleet_process_due_ms(const fleet_process *process);
/* Runs the process until then. Pass the push, which is the caller's to stamp, to fleet_process_acknowledge. */
hf_push *fleet_process_advance(fleet_process *process);
/* Gives the push all the state that a server may lack. */
void fleet_process_complete(fleet_process *process, hf_push *push);
void fleet_process_acknowledge(fleet_process *process, hf_push *push);

typedef struct {
    const char *url, *token;
    int connections, patience_s;
    int64_t lag_ms; /* fleet_send holds each push until this long after its end. */
} fleet_link;

/* send.c: over HTTP, each push again and again until it is acknowledged. */
hf_status fleet_send(fleet *f, const fleet_link *link, hf_error *error);
/* flood.c: the same pushes, as fast as the server takes them. */
hf_status fleet_flood(fleet *f, const fleet_link *link, hf_error *error);
/* fill.c: through the server's ingest code into a data directory, on the fleet's clock. */
hf_status fleet_fill(fleet *f, const char *directory, hf_error *error);
