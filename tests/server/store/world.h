/* A store in a directory of its own, a clock, and a random fleet whose pushes go through ingest. */
#pragma once

#include "unit.h"

#include "store/db.h"
#include "store/retention.h"

enum { SEEDS = 6, INSTANCES = 8, STACKS = 12, MAX_PUSHES = 200, HOUR_MS = 3600000, DAY_MS = 24 * HOUR_MS };
static const int64_t EPOCH_MS = INT64_C(20000) * DAY_MS;
static const hf_bounds TIERS = {.keep_ms = {2 * HOUR_MS, DAY_MS, 3 * DAY_MS, 6 * DAY_MS}};

typedef struct {
    int64_t start_ms, end_ms;
    double allocated[STACKS], live[STACKS];
} reading;

typedef struct {
    const char *service;
    reading readings[MAX_PUSHES];
    size_t count, sent;
    bool exits, has_defined[STACKS];
} process;

typedef struct {
    char *directory;
    hf_bounds bounds;
    hf_store *store;
    hf_writer *writer;
    hf_retention *retention;
    GRand *random;
    process fleet[INSTANCES];
    const char *const *may_be_squeezed; /* Services, ending with NULL. At first only "app". */
    int64_t now_ms;
    bool is_late; /* Pushes arrive now, and not as they end. */
    size_t asked_for_state, widened, expired, squeezes[HF_LEVEL_COUNT];
} world;

/* From `least` to just below `most`. */
int64_t between(const world *w, int64_t least, int64_t most);

/* Its fleet is invented, and begins within three days of EPOCH_MS. */
world *new_world(guint32 seed, hf_bounds bounds);
void free_world(world *w);
/* As a restart of the server does. */
void reopen_store(world *w);

/* Pushes are from a millisecond to `longest_ms` apart. Stack k is used about once in 2^k pushes, so the last ones lie
 * idle, or hold the same live bytes, for longer than anything is kept. */
void invent(process *p, const world *w, int64_t time_ms, int64_t longest_ms);

/* Each of these runs within the writer's transaction. Stack k has a depth of k + 1. */
hf_status try_reading(hf_ack *out, world *w, size_t number, size_t index, bool complete);
/* The process's next reading. */
hf_status try_push(hf_ack *out, world *w, size_t number, bool complete);
/* Its readings that have ended, as an agent sends them: each stack once, and everything when it is asked. */
void send_due(world *w, size_t number);

/* Each of these commits. */
void deliver(world *w);
void roll_up(world *w);
void retain(world *w);

uint64_t records_in(const world *w, hf_table table);
uint64_t held_bytes(const world *w);
