#include "fleet.h"

#include <math.h>

#include "analysis/median.h"
#include "summary/size_class.h"

enum { GAP_BYTES = 512 << 10, SMALL_BYTES = 24, FAMILIES = 4 };
static const double TARGET_SHARE = 0.1, NOISY_SPREAD = 0.25, LIVE_BYTES = 256 << 20, REQUESTS = 1e6, SECONDS = 3600;
/* A third of the sites put this much of their bytes in small blocks, whose rare samples make counts erratic. */
static const double SMALL_PART = 0.02;

typedef struct {
    double share, spread, small_part;
    uint64_t size_bytes;
} site;

typedef struct {
    double seconds, requests;
    double *costs; /* By site, relative to the usual. */
    hf_profile allocated, live;
} instance;

fleet fleet_usual(int base_instances, int head_instances) {
    return (fleet){{base_instances, head_instances},
                   500,
                   .bytes = 50.0 * (1 << 30),
                   .spread = 0.05,
                   .load_spread = 0.2,
                   .head_traffic = 1};
}

static double normal(GRand *rng) {
    const double radius = sqrt(-2 * log(1 - g_rand_double(rng)));
    return radius * cos(2 * G_PI * g_rand_double(rng));
}

static double factor(GRand *rng, double spread) {
    return spread > 0 ? exp(spread * normal(rng) - spread * spread / 2) : 1;
}

static double poisson(GRand *rng, double mean) {
    if (mean > 40) {
        const double z = normal(rng); /* With the first correction for skew. */
        return fmax(0, round(mean + sqrt(mean) * z + (z * z - 1) / 6));
    }
    double count = 0, chance = exp(-mean), left = g_rand_double(rng) - chance;
    while (left > 0 && chance > 0) left -= chance *= mean / ++count;
    return count;
}

static site *draw_sites(const fleet *model, GRand *rng) {
    site *sites = g_new0(site, model->sites);
    double sum = 0;
    for (int i = 1; i < model->sites; i++) sum += model->is_even ? 1 : 1.0 / i;
    for (int i = 0; i < model->sites; i++) {
        sites[i].share = i == FLEET_TARGET ? TARGET_SHARE : (1 - TARGET_SHARE) * (model->is_even ? 1 : 1.0 / i) / sum;
        sites[i].spread = i != FLEET_TARGET && g_rand_double(rng) < model->noisy_part ? NOISY_SPREAD : model->spread;
        sites[i].size_bytes = (uint64_t)exp2(g_rand_double_range(rng, 5, 14));
        sites[i].small_part = i % 3 == 2 ? SMALL_PART : 0;
    }
    return sites;
}

static void sample_blocks(hf_profile *rows, GRand *rng, int stack, uint64_t size_bytes, double bytes) {
    if (bytes <= 0) return;
    const hf_tally one = hf_tally_of_sample(size_bytes, GAP_BYTES);
    const double samples = poisson(rng, bytes / one.bytes);
    if (samples > 0) hf_tally_add_weighted(hf_profile_at(rows, stack, hf_size_class_of(size_bytes)), &one, samples);
}

static void sample_sites(hf_profile *rows, GRand *rng, const fleet *model, const site *sites, const instance *self,
                         double bytes) {
    for (int i = 0; i < model->sites; i++) {
        const double own = bytes * sites[i].share * self->costs[i];
        sample_blocks(rows, rng, i, sites[i].size_bytes, own * (1 - sites[i].small_part));
        sample_blocks(rows, rng, i, SMALL_BYTES, own * sites[i].small_part);
    }
}

static instance draw_instance(const fleet *model, const site *sites, int side, GRand *rng) {
    instance out = {SECONDS, .costs = g_new(double, model->sites)};
    if (model->restarts && g_rand_boolean(rng)) out.seconds *= pow(10, -3 * g_rand_double(rng));
    out.requests = REQUESTS * out.seconds / SECONDS * factor(rng, model->load_spread) *
                   (side == HF_HEAD ? model->head_traffic : 1);
    const double shared = factor(rng, model->shared_spread) * (side == HF_HEAD ? 1 + model->shared_growth : 1);
    double families[FAMILIES];
    for (int i = 0; i < FAMILIES; i++) families[i] = factor(rng, model->family_spread);
    for (int i = 0; i < model->sites; i++)
        out.costs[i] = shared * families[i % FAMILIES] * factor(rng, sites[i].spread);
    sample_sites(&out.live, rng, model, sites, &out, LIVE_BYTES);
    if (side == HF_HEAD) out.costs[FLEET_TARGET] *= 1 + model->growth;
    return out;
}

static void testify(hf_side *side, const hf_catalog *catalog, const fleet *model, const GArray *instances,
                    double part) {
    double exposure = 0, requests = 0;
    for (guint i = 0; i < instances->len; i++) {
        const instance *self = &g_array_index(instances, instance, i);
        exposure += part * (model->per_second ? self->seconds : self->requests) / instances->len;
        requests += part * self->requests / instances->len;
    }
    for (guint i = 0; i < instances->len; i++) {
        instance *self = &g_array_index(instances, instance, i);
        hf_witness witness = {.exposure = part * (model->per_second ? self->seconds : self->requests),
                              .seconds = part * self->seconds,
                              .sample_bytes = GAP_BYTES};
        witness.weight = hf_witness_weight(&witness, exposure, model->bytes * requests / REQUESTS);
        hf_evidence_add(&side->readings[HF_READING_ALLOCATED], catalog, &witness, &self->allocated);
        hf_evidence_add(&side->readings[HF_READING_LIVE], catalog,
                        &(hf_witness){.exposure = 1, .weight = 1, .sample_bytes = GAP_BYTES}, &self->live);
    }
}

typedef struct {
    hf_verdict verdict;
    bool caught, covered;
    double target_detectable, total_detectable, needed_instances;
} result;

static result judge(const fleet *model, const hf_catalog *catalog, GArray *const instances[], double part,
                    double alpha) {
    hf_side sides[HF_SIDE_COUNT];
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        hf_side_init(&sides[side]);
        testify(&sides[side], catalog, model, instances[side], part);
    }
    hf_budget budget;
    hf_budget_init(&budget);
    const unsigned bytes = hf_measure_bit(HF_MEASURE_ALLOC_BYTES);
    const unsigned measures = bytes | hf_measure_bit(HF_MEASURE_ALLOC_OBJECTS) | hf_measure_bit(HF_MEASURE_LIVE_BYTES);
    hf_answer answer;
    hf_judge(&answer, &(hf_question){catalog, sides, &budget, measures, bytes,
                                     .per = model->per_second ? HF_PER_SECOND : HF_PER_WORK, 0.05, alpha, .limit = 5});
    result out = {answer.verdict, .target_detectable = NAN, .needed_instances = answer.needed_instances,
                  .total_detectable = hf_answer_total(&answer, HF_MEASURE_ALLOC_BYTES)->detectable};
    const double truth = (1 + model->growth) * (1 + model->shared_growth) - 1;
    const hf_change *total = &hf_answer_total(&answer, HF_MEASURE_ALLOC_BYTES)->own;
    const double total_truth = TARGET_SHARE * truth + (1 - TARGET_SHARE) * model->shared_growth;
    out.covered = total->low <= total_truth && total_truth <= total->high;
    for (guint i = 0; i < answer.findings->len; i++) {
        const hf_finding *row = &g_array_index(answer.findings, hf_finding, i);
        if (row->function != FLEET_TARGET || row->measure != HF_MEASURE_ALLOC_BYTES) continue;
        out.caught = row->verdict == HF_REGRESSION;
        out.target_detectable = row->detectable;
    }
    hf_answer_fini(&answer);
    hf_budget_fini(&budget);
    for (int side = 0; side < HF_SIDE_COUNT; side++) hf_side_fini(&sides[side]);
    return out;
}

static void instance_fini(void *item) {
    instance *self = item;
    g_free(self->costs);
    hf_profile_fini(&self->allocated);
    hf_profile_fini(&self->live);
}

static result run_once(const fleet *model, const hf_catalog *catalog, int looks, GRand *rng) {
    g_autofree site *sites = draw_sites(model, rng);
    GArray *instances[HF_SIDE_COUNT];
    for (int side = 0; side < HF_SIDE_COUNT; side++) {
        instances[side] = g_array_new(false, false, sizeof(instance));
        g_array_set_clear_func(instances[side], instance_fini);
        for (int i = 0; i < model->instances[side]; i++) {
            const instance drawn = draw_instance(model, sites, side, rng);
            g_array_append_val(instances[side], drawn);
        }
    }
    result out = {0};
    const int steps = MAX(looks, 1);
    for (int look = 1; look <= steps && !hf_verdict_is_flag(out.verdict); look++) {
        for (int side = 0; side < HF_SIDE_COUNT; side++) {
            for (guint i = 0; i < instances[side]->len; i++) {
                instance *self = &g_array_index(instances[side], instance, i);
                sample_sites(&self->allocated, rng, model, sites, self,
                             model->bytes * self->requests / REQUESTS / steps);
                if (look == 1) continue;
                hf_profile_clear(&self->live); /* The heap has turned over. */
                sample_sites(&self->live, rng, model, sites, self, LIVE_BYTES);
            }
        }
        out = judge(model, catalog, instances, (double)look / steps, looks ? hf_alpha_of_look(look) : HF_ALPHA);
    }
    for (int side = 0; side < HF_SIDE_COUNT; side++) g_array_unref(instances[side]);
    return out;
}

static void note(GArray *values, double value) {
    if (!isnan(value)) g_array_append_val(values, value);
}

static double take_median(GArray *values) {
    const double median = values->len ? hf_median((double *)values->data, values->len) : NAN;
    g_array_unref(values);
    return median;
}

fleet_outcome fleet_simulate(const fleet *model, int runs, int looks, uint32_t seed) {
    g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
    hf_catalog catalog;
    hf_catalog_init(&catalog);
    for (int i = 0; i < model->sites; i++) {
        g_ptr_array_add(catalog.names, "site");
        hf_catalog_add_stack(&catalog, 1)->calls[0] = (hf_call){i, .file = ""};
    }
    fleet_outcome out = {.runs = runs};
    GArray *said[3];
    for (int i = 0; i < 3; i++) said[i] = g_array_new(false, false, sizeof(double));
    for (int run = 0; run < runs; run++) {
        const result one = run_once(model, &catalog, looks, rng);
        out.verdicts[one.verdict]++;
        out.caught += one.caught;
        out.covered += one.covered;
        note(said[0], one.target_detectable);
        note(said[1], one.total_detectable);
        note(said[2], one.needed_instances);
    }
    out.target_detectable = take_median(said[0]);
    out.total_detectable = take_median(said[1]);
    out.needed_instances = take_median(said[2]);
    hf_catalog_fini(&catalog);
    return out;
}
