/* Private to the store: one visit of retention to one service, in steps that are each quick. */
#pragma once

#include "store/db.h"
#include "store/horizons.h"
#include "store/rollup_sums.h"

/* What the service has left. A time is INT64_MAX if there is no such thing. */
typedef struct {
    uint32_t service;
    uint64_t instances;
    uint64_t size_bytes;               /* An estimate, without its pushes. */
    int64_t oldest_ms[HF_LEVEL_COUNT]; /* The least `due_ms` of that level that would drop something. */
    int64_t oldest_end_ms;             /* The least of the days' that would remove an instance. */
} hf_holdings;

typedef struct hf_tending hf_tending;

/* `name` is NULL for a service that has been deleted, and must outlive the visit. */
hf_tending *hf_tending_new(hf_writer *writer, uint32_t service, const char *name);
void hf_tending_free(hf_tending *tending);

/* Applies the horizons that the service had at the first step. Pushes may be applied between steps. */
hf_status hf_tending_step(bool *out_done, hf_tending *tending, hf_rollup_sums *release_sums, hf_error *error);
const hf_holdings *hf_tending_peek_holdings(const hf_tending *tending);
