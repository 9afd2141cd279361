#include "query/free_space.h"

#include "analysis/fragmentation.h"
#include "base/clock.h"
#include "query/internal.h"
#include "query/mixes.h"
#include "query/rows.h"

hf_free_space_study hf_free_space_begin(const hf_selection *selection, uint64_t large_bytes) {
    GHashTable *mixes =
        hf_query_own(selection->query, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    return (hf_free_space_study){selection, large_bytes, mixes};
}

static void add_matcher(GString *selector, const char *label, const char *relation, const char *value) {
    g_string_append_printf(selector, "%s%s\"", label, relation);
    for (; *value; value++) g_string_append_printf(selector, "%s%c", strchr("\\\"", *value) ? "\\" : "", *value);
    g_string_append(selector, "\",");
}

/* The selection, narrowed to the instance's release and to one heap. */
static const char *selector_of(const hf_selection *selection, const hf_instance *instance, const char *heap) {
    g_autoptr(GString) selector = g_string_new("{");
    for (guint i = 0; i < selection->matchers->len; i++) {
        const hf_matcher *m = &g_array_index(selection->matchers, hf_matcher, i);
        if (hf_matcher_names_malloc(m)) continue;
        add_matcher(selector, m->label, m->regex ? (m->negated ? "!~" : "=~") : (m->negated ? "!=" : "="), m->value);
    }
    add_matcher(selector, "service", "=", instance->identity.service);
    add_matcher(selector, "version", "=", instance->identity.version);
    add_matcher(selector, HF_HEAP_LABEL, "=", heap);
    return hf_query_text(selection->query, g_string_append_c(selector, '}')->str);
}

static hf_status find_mixes(const hf_mixes **out, hf_free_space_study *study, const hf_instance *instance,
                            const char *heap, hf_error *error) {
    const char *selector = selector_of(study->selection, instance, heap);
    if ((*out = g_hash_table_lookup(study->mixes, selector))) return HF_OK;
    const hf_selection *peers;
    hf_status status = hf_select(&peers, study->selection->query, selector, study->selection->given, error);
    if (!status) status = hf_mixes_gather(out, peers, NULL, NULL, error);
    if (!status) g_hash_table_insert(study->mixes, (void *)selector, (void *)*out);
    return status;
}

hf_status hf_free_space_estimate(hf_free_space *out, hf_free_space_study *study, const hf_instance *instance,
                                 const hf_span *reading, hf_error *error) {
    hf_query *query = study->selection->query;
    hf_free_blocks blocks;
    hf_status status = hf_view_free_blocks(&blocks, hf_query_view(query), instance, error);
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    /* The store keeps only the latest, which says nothing of an earlier time. */
    if (study->selection->range.to_ms < instance->progress.end_ms && blocks.age_ns > reading->end_age_ns) return HF_OK;
    const char *heap = hf_query_text(query, *blocks.heap ? blocks.heap : HF_MALLOC_HEAP);
    const hf_mixes *mixes;
    status = find_mixes(&mixes, study, instance, heap, error);
    if (status || !mixes->classes.typical.count) return status;

    const int64_t start_ns = hf_clock_mono_ns();
    const hf_fragmentation estimate = hf_fragmentation_estimate(
        &blocks, &(hf_demand){&mixes->classes.typical, &mixes->sizes.typical, study->large_bytes});
    *out =
        (hf_free_space){.instances = 1,
                        .without_large = !estimate.has_large,
                        .heap = heap,
                        .free_bytes = estimate.free_bytes,
                        .unusable_bytes = estimate.unusable_bytes,
                        .coarse_bytes = estimate.coarse_bytes,
                        .rss_bytes = (double)reading->gauges.rss_bytes,
                        .age_s = (double)(reading->end_age_ns - MIN(reading->end_age_ns, blocks.age_ns)) / HF_NS_PER_S,
                        .count_s = (double)blocks.cost_ns / HF_NS_PER_S,
                        .estimate_s = (double)(hf_clock_mono_ns() - start_ns) / HF_NS_PER_S};
    return HF_OK;
}

void hf_free_space_add(hf_free_space *sum, const hf_free_space *more) {
    if (!more->instances) return;
    sum->heap = !sum->instances || sum->heap == more->heap ? more->heap : NULL;
    sum->instances += more->instances;
    sum->without_large += more->without_large;
    sum->free_bytes += more->free_bytes;
    sum->unusable_bytes += more->unusable_bytes;
    sum->coarse_bytes += more->coarse_bytes;
    sum->rss_bytes += more->rss_bytes;
    sum->age_s = MAX(sum->age_s, more->age_s);
    sum->count_s = MAX(sum->count_s, more->count_s);
    sum->estimate_s += more->estimate_s;
}
