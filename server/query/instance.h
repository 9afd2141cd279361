/* What an instance's record alone tells: its state, labels and ancestors. */
#pragma once

#include "query/query.h"
#include "store/records.h"
#include "summary/metric.h"

typedef enum { HF_STATE_RUNNING, HF_STATE_EXITED, HF_STATE_LOST, HF_STATE_IMPORTED } hf_state;

#define HF_STATE_NAMES "running", "exited", "lost", "imported"

hf_state hf_instance_state(const hf_instance *instance, int64_t now_ms);
const char *hf_state_name(hf_state state);
/* The last moment at which it is known or believed to run: INT64_MAX while it is running. */
int64_t hf_instance_until_ms(const hf_instance *instance, int64_t now_ms);
/* From its first reading on. */
bool hf_instance_is_running_at(const hf_instance *instance, int64_t time_ms, int64_t now_ms);

typedef struct {
    char text[2 * HF_INSTANCE_ID_BYTES + 1];
} hf_id_text;

hf_id_text hf_instance_id_text(const uint8_t id[HF_INSTANCE_ID_BYTES]);
/* Knows `service`, `version` and `instance` too; gives "" for a label that is not set. */
const char *hf_instance_label(hf_query *query, const hf_instance *instance, const char *name);

/* Whether its data is another tool's: an imported file, or the profiles of a Pyroscope client. */
static inline bool hf_instance_is_foreign(const hf_instance *instance) {
    return instance->identity.imported || instance->identity.lacks & HF_LACKS_AGENT;
}

static inline bool hf_instance_lacks(const hf_instance *instance, hf_metric metric) {
    if (metric == HF_PEAK_BYTES) return hf_instance_is_foreign(instance) && !instance->progress.has_peak;
    return instance->identity.lacks >> metric & 1;
}

/* Which of two instances of a service reported first. In a cluster, their numbers do not tell. */
int hf_instance_compare_meeting(const hf_instance *a, const hf_instance *b);

bool hf_instance_is_forked(const hf_instance *instance);

/* What a forked child's inherited heap depends on. The heap shows as its ancestors' while any of them runs. */
typedef struct {
    hf_id_text root;  /* The eldest known ancestor, which names the family; "" for an instance that was not forked. */
    int64_t until_ms; /* When the last ancestor ended. */
} hf_ancestry;

hf_status hf_instance_ancestry(hf_ancestry *out, hf_query *query, const hf_instance *instance, hf_error *error);
