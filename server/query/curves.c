#include "query/curves.h"

#include "base/clock.h"
#include "query/history.h"

typedef struct {
    hf_curves *curves;
    hf_curve_reader *shared;
    int64_t spacing_ms, last_ms;
    hf_status status;
    hf_error *error;
} reader;

static uint32_t *column_of(const reader *r, uint32_t function) {
    if (function >= r->shared->columns->len) g_array_set_size(r->shared->columns, function + 1);
    return &g_array_index(r->shared->columns, uint32_t, function);
}

static hf_status find_leaf(uint32_t *out_function, bool *out_is_unnamed, const reader *r, uint64_t stack) {
    uintptr_t *leaf = hf_id_map_at(&r->shared->leaves, stack);
    if (!*leaf) {
        const hf_site *site;
        const hf_status status = hf_sites_get(&site, r->shared->sites, stack, r->error);
        if (status) return status;
        *leaf = 2 * ((uintptr_t)site->frames[0]->function + 1) + !site->frames[0]->named;
    }
    *out_function = (uint32_t)(*leaf / 2 - 1);
    *out_is_unnamed = *leaf % 2;
    return HF_OK;
}

static void add_reading(reader *r, const hf_span *span, const hf_profile *live, bool is_last) {
    hf_curves *curves = r->curves;
    const double age_s = (double)span->end_age_ns / HF_NS_PER_S;
    if (curves->count && age_s <= curves->ages_s[curves->count - 1]) return;
    const guint before = r->shared->readings->len;
    hf_tally *readings = (hf_tally *)g_array_set_size(r->shared->readings, before + curves->functions->len)->data;
    curves->readings = readings;
    for (size_t i = 0; !r->status && i < live->count; i++) {
        uint32_t function;
        bool is_unnamed;
        if ((r->status = find_leaf(&function, &is_unnamed, r, live->rows[i].stack))) return;
        const uint32_t column = *column_of(r, function);
        if (column) hf_tally_add(&readings[before + column - 1], &live->rows[i].tally);
        if (is_last && is_unnamed) curves->unnamed_bytes += live->rows[i].tally.bytes;
    }
    curves->ages_s[curves->count] = age_s;
    curves->times_ms[curves->count++] = span->end_ms;
}

static void take_reading(void *context, const hf_span *span, const hf_profile *live) {
    reader *r = context;
    const size_t count = r->curves->count;
    hf_loss_add(&r->curves->loss, &span->loss);
    if (span->end_ms < r->last_ms && count < HF_CURVE_READINGS - 1 &&
        (!count || span->end_ms >= r->curves->times_ms[count - 1] + r->spacing_ms))
        add_reading(r, span, live, false);
}

static hf_status start_curves(const reader *r, const hf_profile *last) {
    for (size_t i = 0; i < last->count; i++) {
        uint32_t function;
        const hf_status status = find_leaf(&function, &(bool){false}, r, last->rows[i].stack);
        if (status) return status;
        uint32_t *column = column_of(r, function);
        if (!*column) *column = g_array_append_val(r->curves->functions, function)->len;
    }
    return HF_OK;
}

static hf_status start_curves_before_exit(const reader *r, hf_query *query, const hf_instance *instance) {
    hf_profile rows = {0};
    hf_span span;
    hf_status status = hf_history_live(&rows, &span, query, instance, r->last_ms - 1, r->error);
    if (!status) status = start_curves(r, &rows);
    if (!status) r->curves->samples = span.live.samples;
    hf_profile_fini(&rows);
    return status;
}

hf_status hf_curves_read(hf_curves *out, const hf_selection *selection, const hf_instance *instance,
                         hf_curve_reader *shared, hf_error *error) {
    *out = (hf_curves){.functions = g_array_new(false, false, sizeof(uint32_t))};
    if (!shared->columns) {
        shared->columns = g_array_new(false, true, sizeof(uint32_t));
        shared->readings = g_array_new(false, true, sizeof(hf_tally));
    }
    g_array_set_size(shared->readings, 0);
    hf_profile rows = {0};
    hf_span last;
    hf_status status = hf_history_live(&rows, &last, selection->query, instance, selection->range.to_ms, error);
    const int64_t span_ms = last.end_ms - MAX(selection->range.from_ms, instance->progress.start_ms);
    reader r = {out, shared, span_ms / (HF_CURVE_READINGS - 2) + 1, last.end_ms, .error = error};
    hf_level level = HF_LEVEL_DAY;
    while (level && hf_level_width_ms(level) * (HF_CURVE_READINGS / 4) > span_ms) level--;

    out->ends_at_exit = !status && instance->progress.exited && last.end_ms == instance->progress.end_ms;
    if (!status) status = start_curves(&r, &rows);
    if (!status && out->ends_at_exit) status = start_curves_before_exit(&r, selection->query, instance);
    if (!status)
        status = hf_history_replay(selection->query, instance, selection->range, level, true, take_reading, &r, error);
    add_reading(&r, &last, &rows, true);
    for (guint i = 0; i < out->functions->len; i++) *column_of(&r, g_array_index(out->functions, uint32_t, i)) = 0;
    out->gauges = last.gauges;
    out->samples = MAX(out->samples, last.live.samples);
    out->bytes = last.live.bytes;
    hf_profile_fini(&rows);
    return status ? status : r.status;
}

void hf_curves_get(hf_tally out[HF_CURVE_READINGS], const hf_curves *curves, size_t index) {
    for (size_t i = 0; i < curves->count; i++) out[i] = curves->readings[i * curves->functions->len + index];
}

void hf_curves_fini(hf_curves *curves) { g_array_unref(curves->functions); }

void hf_curve_reader_fini(hf_curve_reader *shared) {
    hf_id_map_fini(&shared->leaves, NULL);
    g_clear_pointer(&shared->columns, g_array_unref);
    g_clear_pointer(&shared->readings, g_array_unref);
}
