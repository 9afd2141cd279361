#include "query/quality.h"

void hf_quality_add_instance(hf_quality *quality, const hf_instance *instance, int64_t now_ms) {
    quality->instances++;
    quality->lost_instances += hf_instance_state(instance, now_ms) == HF_STATE_LOST;
    quality->warned_instances += *instance->identity.warning != '\0';
    quality->foreign_instances += hf_instance_is_foreign(instance);
    quality->sample_bytes = MAX(quality->sample_bytes, instance->identity.sample_bytes);
    quality->missing_pushes += instance->progress.missing_sequences;
}

void hf_quality_add_blind(hf_quality *quality, const hf_selection *selection, hf_metric metric) {
    for (size_t i = 0; i < selection->count; i++)
        quality->warned_instances +=
            hf_instance_lacks(selection->instances[i], metric) && *selection->instances[i]->identity.warning;
}
