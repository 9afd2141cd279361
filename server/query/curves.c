#include "query/curves.h"

#include "base/clock.h"
#include "query/history.h"

typedef struct {
    hf_curves *curves;
    hf_sites *sites;
    int64_t spacing_ms, last_ms;
    hf_status status;
    hf_error *error;
} reader;

static void add_reading(reader *r, const hf_span *span, const hf_profile *live, bool is_last) {
    hf_curves *curves = r->curves;
    const double age_s = (double)span->end_age_ns / HF_NS_PER_S;
    if (curves->count && age_s <= curves->ages_s[curves->count - 1]) return;
    for (size_t i = 0; !r->status && i < live->count; i++) {
        const hf_site *site;
        if ((r->status = hf_sites_get(&site, r->sites, live->rows[i].stack, r->error))) return;
        hf_tally *curve = g_hash_table_lookup(curves->by_function, GUINT_TO_POINTER(site->frames[0]->function));
        if (curve) hf_tally_add(&curve[curves->count], &live->rows[i].tally);
        if (is_last && !site->frames[0]->named) curves->unnamed_bytes += live->rows[i].tally.bytes;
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
        const hf_site *site;
        const hf_status status = hf_sites_get(&site, r->sites, last->rows[i].stack, r->error);
        if (status) return status;
        void *function = GUINT_TO_POINTER(site->frames[0]->function);
        if (!g_hash_table_contains(r->curves->by_function, function))
            g_hash_table_insert(r->curves->by_function, function, g_new0(hf_tally, HF_CURVE_READINGS));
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

hf_status hf_curves_read(hf_curves *out, const hf_selection *selection, const hf_instance *instance, hf_sites *sites,
                         hf_error *error) {
    *out = (hf_curves){.by_function = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    hf_profile rows = {0};
    hf_span last;
    hf_status status = hf_history_live(&rows, &last, selection->query, instance, selection->range.to_ms, error);
    const int64_t span_ms = last.end_ms - MAX(selection->range.from_ms, instance->progress.start_ms);
    reader r = {out, sites, span_ms / (HF_CURVE_READINGS - 2) + 1, last.end_ms, .error = error};
    hf_level level = HF_LEVEL_DAY;
    while (level && hf_level_width_ms(level) * (HF_CURVE_READINGS / 4) > span_ms) level--;

    out->ends_at_exit = !status && instance->progress.exited && last.end_ms == instance->progress.end_ms;
    if (!status) status = start_curves(&r, &rows);
    if (!status && out->ends_at_exit) status = start_curves_before_exit(&r, selection->query, instance);
    if (!status)
        status = hf_history_replay(selection->query, instance, selection->range, level, true, take_reading, &r, error);
    add_reading(&r, &last, &rows, true);
    out->gauges = last.gauges;
    out->samples = MAX(out->samples, last.live.samples);
    out->bytes = last.live.bytes;
    hf_profile_fini(&rows);
    return status ? status : r.status;
}

void hf_curves_fini(hf_curves *curves) { g_hash_table_unref(curves->by_function); }
