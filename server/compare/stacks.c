#include "compare/stacks.h"

hf_call_stack hf_comparison_stack(const hf_comparison *c, uint64_t number) {
    const hf_calls *calls = hf_catalog_stack(&c->study.catalog, number);
    hf_site_frame *frames = hf_query_own(c->study.query, g_new(hf_site_frame, calls->depth), g_free);
    const hf_site_frame **pointers = hf_query_own(c->study.query, g_new(const hf_site_frame *, calls->depth), g_free);
    for (size_t i = 0; i < calls->depth; i++) {
        const hf_call *call = &calls->calls[i];
        const uint32_t function = g_array_index(c->answer.kin, hf_kin, call->function).known_as;
        frames[i] = (hf_site_frame){
            function, hf_catalog_name(&c->study.catalog, function), call->file, call->line, "", .named = true};
        pointers[i] = &frames[i];
    }
    return (hf_call_stack){.frames = pointers, .depth = calls->depth};
}

GArray *hf_comparison_stacks(const hf_comparison *c, hf_measure measure) {
    GArray *stacks = g_array_new(false, false, sizeof(hf_call_stack));
    hf_query_own(c->study.query, stacks, (GDestroyNotify)g_array_unref);
    for (int side = 0; side < HF_SIDE_COUNT && c->question.measures & hf_measure_bit(measure); side++) {
        const hf_evidence *evidence = &c->study.sides[side].readings[hf_measure_reading(measure)];
        for (size_t i = 0; i < evidence->stacks.count; i++) {
            const hf_row *row = &evidence->stacks.rows[i];
            hf_call_stack stack = hf_comparison_stack(c, row->stack);
            const double mean = hf_tally_amount(&row->tally, hf_measure_amount(measure)) / evidence->weight;
            *(side == HF_BASE ? &stack.base : &stack.tally.bytes) = mean;
            g_array_append_val(stacks, stack);
        }
    }
    return stacks;
}
