#include "store/records.h"

#include <stdlib.h>
#include <string.h>

void hf_span_add_work(hf_span *span, const char *unit, uint64_t count) {
    size_t at = 0;
    while (at < span->work_count && strcmp(span->work[at].unit, unit) != 0) at++;
    if (at == HF_MAX_WORK_UNITS) {
        span->loss.dropped_work++;
        return;
    }
    if (at == span->work_count) span->work[span->work_count++] = (hf_work){unit, 0};
    span->work[at].count += count;
}

void hf_span_append(hf_span *sum, const hf_span *next) {
    if (!sum->end_ms) {
        sum->start_ms = next->start_ms;
        sum->first_end_ms = next->first_end_ms;
        sum->start_age_ns = next->start_age_ns;
    }
    sum->end_ms = next->end_ms;
    sum->end_age_ns = next->end_age_ns;
    sum->duration_ns += next->duration_ns;
    hf_tally_add(&sum->allocated, &next->allocated);
    sum->live = next->live;
    sum->live_is_whole = next->live_is_whole;
    for (size_t i = 0; i < next->work_count; i++) hf_span_add_work(sum, next->work[i].unit, next->work[i].count);
    hf_loss_add(&sum->loss, &next->loss);
    if (!next->is_late) sum->gauges = next->gauges;
}

void hf_block_fini(hf_block *block) {
    hf_profile_fini(&block->allocated);
    hf_profile_fini(&block->live);
    hf_profile_fini(&block->held);
    hf_profile_fini(&block->freed);
    free(block->sizes.items);
    free(block->large_sizes.items);
    *block = (hf_block){0};
}
