#include "query/leaks.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "query/curves.h"
#include "query/internal.h"

/* Processes that were forked from one another share a cgroup. */
typedef struct {
    double room_bytes, bytes_per_second;
} family;

typedef struct {
    uint64_t key; /* Service and function. */
    hf_suspect suspect;
    hf_growth_sum sum;
    double fastest_rate, fastest_bytes;
    GPtrArray *families;
} finding;

typedef struct {
    const hf_selection *selection;
    hf_sites *sites;
    GHashTable *findings, *families, *examined;
    hf_quality *quality;
    double bytes, unnamed_bytes;
    hf_curve_reader curve_reader;
    hf_error *error;
} inquiry;

static void free_finding(void *owned) {
    finding *found = owned;
    g_ptr_array_unref(found->suspect.versions);
    g_ptr_array_unref(found->families);
    g_free(found);
}

static finding *find_finding(inquiry *in, const hf_instance *instance, uint32_t function) {
    const uint64_t key = (uint64_t)instance->service << 32 | function;
    finding *found = g_hash_table_lookup(in->findings, &key);
    if (found) return found;
    found = hf_query_own(in->selection->query, g_new(finding, 1), free_finding);
    *found = (finding){.key = key,
                       .suspect = {instance->identity.service, hf_sites_function_name(in->sites, function), function,
                                   .versions = g_ptr_array_new()},
                       .families = g_ptr_array_new()};
    g_hash_table_add(in->findings, found);
    return found;
}

/* NULL for an instance that has no limit. */
static hf_status find_family(family **out, inquiry *in, const hf_instance *instance, const hf_gauges *gauges) {
    *out = NULL;
    if (!gauges->memory_limit_bytes) return HF_OK;
    hf_ancestry ancestry;
    const hf_status status = hf_instance_ancestry(&ancestry, in->selection->query, instance, in->error);
    const hf_id_text root = *ancestry.root.text ? ancestry.root : hf_instance_id_text(instance->identity.instance_id);
    if ((*out = g_hash_table_lookup(in->families, root.text))) return status;
    const uint64_t used_bytes = gauges->memory_used_bytes ? gauges->memory_used_bytes : gauges->rss_bytes;
    *out = g_new0(family, 1);
    (*out)->room_bytes = fmax(0, (double)gauges->memory_limit_bytes - (double)used_bytes);
    g_hash_table_insert(in->families, g_strdup(root.text), *out);
    return status;
}

static void note_growth(finding *found, const hf_instance *instance, const hf_growth *growth, const hf_curves *curves,
                        size_t count, double live_bytes) {
    hf_growth_add(&found->sum, growth);
    if (!g_ptr_array_find_with_equal_func(found->suspect.versions, instance->identity.version, g_str_equal, NULL))
        g_ptr_array_add(found->suspect.versions, (void *)instance->identity.version);
    if (growth->bytes_per_second <= found->fastest_rate) return;
    found->fastest_rate = growth->bytes_per_second;
    found->fastest_bytes = live_bytes;
    found->suspect.fastest_window = (hf_range){curves->times_ms[growth->first], curves->times_ms[count - 1]};
    found->suspect.fastest = instance;
}

/* A map that grew without end was a leak, even if its destructor emptied it at exit. */
static size_t count_telling(const hf_curves *curves, const hf_tally *curve) {
    const size_t last = curves->count - 1;
    return curves->ends_at_exit && curve[last].bytes < curve[last - 1].bytes / 2 ? last : curves->count;
}

static hf_status judge_curves(inquiry *in, const hf_instance *instance, const hf_curves *curves) {
    const int64_t now_ms = hf_query_now_ms(in->selection->query);
    const bool is_running = hf_instance_is_running_at(instance, in->selection->range.to_ms, now_ms);
    family *kin = NULL;
    const hf_status status = is_running ? find_family(&kin, in, instance, &curves->gauges) : HF_OK;
    for (guint i = 0; i < curves->functions->len; i++) {
        hf_tally curve[HF_CURVE_READINGS];
        hf_curves_get(curve, curves, i);
        hf_growth growth;
        const size_t count = count_telling(curves, curve);
        if (!hf_leak_find(&growth, curves->ages_s, curve, count)) continue;
        finding *found = find_finding(in, instance, g_array_index(curves->functions, uint32_t, i));
        const double live_bytes = curve[count - 1].bytes;
        note_growth(found, instance, &growth, curves, count, live_bytes);
        found->suspect.running_instances += is_running;
        found->suspect.live_bytes += is_running ? live_bytes : 0;
        if (!kin) continue;
        kin->bytes_per_second += growth.bytes_per_second;
        g_ptr_array_add(found->families, kin);
    }
    return status;
}

static size_t count_examined(const inquiry *in, uint32_t service) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(in->examined, GUINT_TO_POINTER(service)));
}

static hf_status examine(inquiry *in, const hf_instance *instance) {
    hf_curves curves;
    hf_status status = hf_curves_read(&curves, in->selection, instance, &in->curve_reader, in->error);
    if (!status && curves.count >= (hf_instance_is_foreign(instance) ? HF_AGELESS_READINGS : 2)) {
        hf_quality_add_instance(in->quality, instance, hf_query_now_ms(in->selection->query));
        hf_loss_add(&in->quality->loss, &curves.loss);
        in->quality->samples += curves.samples;
        in->bytes += curves.bytes;
        in->unnamed_bytes += curves.unnamed_bytes;
        g_hash_table_insert(in->examined, GUINT_TO_POINTER(instance->service),
                            GSIZE_TO_POINTER(count_examined(in, instance->service) + 1));
        status = judge_curves(in, instance, &curves);
    }
    hf_curves_fini(&curves);
    return status;
}

static hf_status examine_all(inquiry *in) {
    const hf_selection *selection = in->selection;
    hf_status status = HF_OK;
    for (int running = 1; running >= 0; running--) {
        for (size_t i = selection->count; !status && in->quality->instances < HF_MAX_LEAK_INSTANCES && i--;) {
            const hf_instance *instance = selection->instances[i];
            if (instance->progress.first_end_ms < instance->progress.end_ms &&
                hf_instance_is_running_at(instance, selection->range.to_ms, hf_query_now_ms(selection->query)) ==
                    running)
                status = examine(in, instance);
        }
    }
    return status;
}

static void conclude(finding *found, const inquiry *in) {
    hf_suspect *suspect = &found->suspect;
    suspect->growth = hf_growth_mean_of(&found->sum);
    suspect->instances = found->sum.count;
    suspect->examined_instances = count_examined(in, suspect->fastest->service);
    if (!suspect->running_instances) suspect->live_bytes = found->fastest_bytes;
    suspect->seconds_to_limit = NAN;
    for (guint i = 0; i < found->families->len; i++) {
        const family *kin = found->families->pdata[i];
        suspect->seconds_to_limit = fmin(suspect->seconds_to_limit, kin->room_bytes / kin->bytes_per_second);
    }
}

static int fastest_first(const void *left, const void *right) {
    const hf_suspect *a = *(const hf_suspect *const *)left, *b = *(const hf_suspect *const *)right;
    if (a->growth.mean != b->growth.mean) return a->growth.mean > b->growth.mean ? -1 : 1;
    const int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : strcmp(a->service, b->service);
}

hf_status hf_leaks_gather(hf_leaks *out, const hf_selection *selection, hf_sites *sites, hf_error *error) {
    g_autoptr(GHashTable) findings = g_hash_table_new(hf_hash_number_at, g_int64_equal);
    g_autoptr(GHashTable) families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) examined = g_hash_table_new(NULL, NULL);
    *out = (hf_leaks){0};
    inquiry in = {hf_selection_having(selection, HF_LIVE_BYTES),
                  sites,
                  findings,
                  families,
                  examined,
                  &out->quality,
                  .curve_reader = {.sites = sites},
                  .error = error};
    hf_status status = examine_all(&in);
    hf_curve_reader_fini(&in.curve_reader);
    if (status) return status;

    GPtrArray *suspects = hf_query_own(selection->query, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    GHashTableIter each;
    gpointer found;
    g_hash_table_iter_init(&each, findings);
    while (g_hash_table_iter_next(&each, &found, NULL)) {
        conclude(found, &in);
        g_ptr_array_add(suspects, &((finding *)found)->suspect);
    }
    g_ptr_array_sort(suspects, fastest_first);
    out->suspects = (hf_suspect *const *)suspects->pdata;
    out->count = suspects->len;
    if (in.bytes > 0) out->quality.unnamed_share = in.unnamed_bytes / in.bytes;
    return HF_OK;
}
