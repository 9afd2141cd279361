#include "query/instance.h"

#include <string.h>

#include "base/clock.h"
#include "query/internal.h"

enum { LOST_AFTER_MS = 60000, LOST_AFTER_INTERVALS = 3 };
/* Ids come from the wire, so a chain of parents may be a loop. */
enum { MAX_ANCESTORS = 16 };

hf_state hf_instance_state(const hf_instance *instance, int64_t now_ms) {
    if (instance->identity.imported) return HF_STATE_IMPORTED;
    if (instance->progress.exited) return HF_STATE_EXITED;
    const int64_t interval_ms = (int64_t)(instance->identity.push_interval_ns / HF_NS_PER_MS);
    /* A time far ahead is from before our clock was set back. */
    const int64_t silent_ms = ABS(now_ms - instance->progress.heard_ms);
    return silent_ms > MAX(LOST_AFTER_MS, LOST_AFTER_INTERVALS * interval_ms) ? HF_STATE_LOST : HF_STATE_RUNNING;
}

const char *hf_state_name(hf_state state) { return (const char *const[]){HF_STATE_NAMES}[state]; }

int64_t hf_instance_until_ms(const hf_instance *instance, int64_t now_ms) {
    return hf_instance_state(instance, now_ms) == HF_STATE_RUNNING ? INT64_MAX : instance->progress.end_ms;
}

bool hf_instance_is_running_at(const hf_instance *instance, int64_t time_ms, int64_t now_ms) {
    return instance->progress.first_end_ms <= time_ms && time_ms <= hf_instance_until_ms(instance, now_ms);
}

hf_id_text hf_instance_id_text(const uint8_t id[HF_INSTANCE_ID_BYTES]) {
    static const char DIGITS[] = "0123456789abcdef";
    hf_id_text out = {{0}};
    for (size_t i = 0; i < HF_INSTANCE_ID_BYTES; i++) {
        out.text[2 * i] = DIGITS[id[i] >> 4];
        out.text[2 * i + 1] = DIGITS[id[i] & 15];
    }
    return out;
}

const char *hf_instance_label(hf_query *query, const hf_instance *instance, const char *name) {
    const hf_identity *identity = &instance->identity;
    if (strcmp(name, "service") == 0) return identity->service;
    if (strcmp(name, "version") == 0) return identity->version;
    if (strcmp(name, "instance") == 0) return hf_query_text(query, hf_instance_id_text(identity->instance_id).text);
    return hf_label_value(identity->labels, identity->label_count, name);
}

int hf_instance_compare_meeting(const hf_instance *a, const hf_instance *b) {
    if (a->progress.met_ms != b->progress.met_ms) return a->progress.met_ms < b->progress.met_ms ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

bool hf_instance_is_forked(const hf_instance *instance) {
    return memcmp(instance->identity.parent_id, (const uint8_t[HF_INSTANCE_ID_BYTES]){0}, HF_INSTANCE_ID_BYTES) != 0;
}

hf_status hf_instance_ancestry(hf_ancestry *out, hf_query *query, const hf_instance *instance, hf_error *error) {
    *out = (hf_ancestry){0};
    hf_instance ancestor;
    for (int depth = 0; depth < MAX_ANCESTORS && hf_instance_is_forked(instance); depth++) {
        uint8_t id[HF_INSTANCE_ID_BYTES];
        memcpy(id, instance->identity.parent_id, sizeof id);
        out->root = hf_instance_id_text(id);
        const hf_status status = hf_query_find_instance(&ancestor, query, id, error);
        if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
        out->until_ms = MAX(out->until_ms, hf_instance_until_ms(&ancestor, hf_query_now_ms(query)));
        instance = &ancestor;
    }
    return HF_OK;
}
