/* From the store to each cohort's evidence. */
#include "compare/study.h"

#include <math.h>

#include "base/clock.h"
#include "query/history.h"
#include "store/id_map.h"

/* A single reading catches or misses each block that is in flight, and a few instances can all do so by chance. So a
 * live heap is the mean of several readings over the last part of the way to the common age. */
enum { LIVE_READINGS = 8, MANY_INSTANCES = 20 };
static const double LIVE_WINDOW = 0.2;
/* An exact heap whose readings bend by less than this has nothing in flight that matters. */
static const double STEADY_BEND = 0.002;

typedef struct {
    hf_study *study;
    hf_sites *sites;
    hf_id_map numbers; /* From a store id to the catalog's number, plus one. */
    GArray *is_named;  /* bool, by the catalog's number. */
    hf_profile stored, rows;
    hf_witness witness; /* Of `rows`. */
    size_t part;        /* Of the cohort at hand. */
    size_t cell_count;
    size_t live_readings;
    double window_start_s;
} gatherer;

static hf_status number_stack(uint64_t *out, gatherer *g, uint64_t stored, hf_error *error) {
    hf_catalog *catalog = &g->study->catalog;
    uintptr_t *number = hf_id_map_at(&g->numbers, stored);
    if (!*number) {
        const hf_site *site;
        const hf_status status = hf_sites_get(&site, g->sites, stored, error);
        if (status) return status;
        hf_calls *stack = hf_catalog_add_stack(catalog, site->depth);
        for (size_t i = 0; i < site->depth; i++)
            stack->calls[i] = (hf_call){site->frames[i]->function, site->frames[i]->line, site->frames[i]->file};
        while (catalog->names->len < hf_sites_function_count(g->sites))
            g_ptr_array_add(catalog->names, (void *)hf_sites_function_name(g->sites, catalog->names->len));
        g_array_append_val(g->is_named, site->frames[0]->named);
        *number = catalog->stacks->len;
    }
    *out = *number - 1;
    return HF_OK;
}

/* Adds `stored` to `rows`. */
static hf_status take_rows(gatherer *g, double weight, hf_error *error) {
    const bool are_new = !g->rows.count; /* Then they need no look-up. */
    for (size_t i = 0; i < g->stored.count; i++) {
        const hf_row *row = &g->stored.rows[i];
        if (hf_tally_is_empty(&row->tally)) continue;
        uint64_t number;
        const hf_status status = number_stack(&number, g, row->stack, error);
        if (status) return status;
        hf_row *added = are_new ? hf_profile_extend(&g->rows, 1) : NULL;
        if (added) *added = (hf_row){.stack = number, .size_class = row->size_class};
        hf_tally_add_weighted(added ? &added->tally : hf_profile_at(&g->rows, number, row->size_class), &row->tally,
                              weight);
    }
    return HF_OK;
}

/* Empties `rows` into the evidence. */
static hf_status flush(gatherer *g, hf_evidence *evidence, hf_error *error) {
    g->cell_count -= evidence->cell_count;
    if (g->witness.source) hf_evidence_add(evidence, &g->study->catalog, &g->witness, &g->rows);
    g->cell_count += evidence->cell_count;
    hf_profile_clear(&g->rows);
    g->witness = (hf_witness){0};
    if (g->cell_count <= HF_MAX_STUDY_CELLS) return HF_OK;
    return hf_fail(error, HF_ERR_LIMIT,
                   "more than %d pairs of instance and function are selected; select fewer instances",
                   HF_MAX_STUDY_CELLS);
}

static hf_status testify(gatherer *g, hf_evidence *evidence, hf_member *member, hf_witness witness, hf_error *error) {
    member->gave_evidence = true;
    g->witness = (hf_witness){g->witness.source ? g->witness.source : member->instance,
                              g->witness.exposure + witness.exposure,
                              g->witness.seconds + witness.seconds,
                              witness.weight,
                              member->instance->identity.sample_bytes,
                              g->witness.traffic + witness.traffic};
    return g->study->adds_processes ? HF_OK : flush(g, evidence, error);
}

/* For processes that were added up. */
static hf_status flush_runs(gatherer *g, hf_evidence *evidence, const hf_cohort *cohort, bool is_per_instance,
                            hf_error *error) {
    if (is_per_instance) g->witness.exposure = (double)cohort->runs / (double)cohort->parts;
    g->witness.weight = 1;
    g->witness.traffic /= g->witness.exposure;
    return flush(g, evidence, error);
}

static hf_status gather_allocated(gatherer *g, hf_cohort *cohort, hf_evidence *evidence, hf_error *error) {
    const hf_study *study = g->study;
    double count = 0, exposure = 0, bytes = 0;
    for (guint i = 0; i < cohort->members->len; i++) {
        const hf_span *span = &hf_cohort_member(cohort, i)->span;
        if (hf_cohort_member(cohort, i)->part != g->part || hf_study_exposure(study, span) <= 0) continue;
        count++;
        exposure += hf_study_exposure(study, span);
        bytes += span->allocated.bytes;
        cohort->quality.samples += span->allocated.samples;
    }
    evidence->is_repeatable =
        cohort->quality.sample_bytes <= 1 &&
        (study->per == HF_PER_WORK || (study->per == HF_PER_INSTANCE && hf_study_takes_last_states(study)));
    for (guint i = 0; i < cohort->members->len; i++) {
        hf_member *member = hf_cohort_member(cohort, i);
        hf_witness witness = {.exposure = hf_study_exposure(study, &member->span),
                              .seconds = (double)member->span.duration_ns / HF_NS_PER_S,
                              .sample_bytes = member->instance->identity.sample_bytes};
        if (member->part != g->part || witness.exposure <= 0) continue;
        witness.weight = hf_witness_weight(&witness, exposure / count, bytes / count);
        hf_span span;
        hf_status status =
            hf_history_allocated(&g->stored, &span, study->query, member->instance, member->counted, error);
        if (!status) status = take_rows(g, 1, error);
        if (!status) status = testify(g, evidence, member, witness, error);
        if (status) return status;
    }
    return flush_runs(g, evidence, cohort, study->per == HF_PER_INSTANCE, error);
}

static double unnamed_share(const gatherer *g, const hf_evidence *evidence) {
    double bytes = 0;
    const hf_row *rows = evidence->stacks.rows;
    for (size_t i = 0; i < evidence->stacks.count; i++)
        if (!g_array_index(g->is_named, bool, rows[i].stack)) bytes += rows[i].tally.bytes;
    return bytes > 0 ? fmin(1, bytes / evidence->total.sum.bytes) : 0;
}

/* At equal ages, the work that instances have done is in proportion to its rate. */
static hf_witness heap_witness(const hf_study *study, const hf_member *member) {
    const double work = study->per == HF_PER_WORK ? hf_study_exposure(study, &member->span) : 0;
    const double seconds = (double)member->span.duration_ns / HF_NS_PER_S;
    return (hf_witness){.exposure = 1, .weight = 1, .traffic = study->is_whole_runs || !work ? work : work / seconds};
}

static hf_status read_at_age(bool *is_steady, gatherer *g, const hf_member *member, double age_s, hf_error *error) {
    const double start_s = age_s == g->study->age_s ? g->window_start_s : age_s;
    const size_t count = start_s < age_s ? g->live_readings : 1;
    double totals[LIVE_READINGS];
    for (size_t i = 0; i < count; i++) {
        const double at_s = age_s - (age_s - start_s) * (double)i / (double)count;
        hf_status status = hf_history_live_at_age(&g->stored, g->study->query, member->instance,
                                                  (uint64_t)llround(at_s * HF_NS_PER_S), error);
        if (!status) status = take_rows(g, 1 / (double)count, error);
        if (status) return status;
        totals[i] = hf_profile_total(&g->stored).bytes;
        if (i >= 2) *is_steady &= fabs(totals[i] - 2 * totals[i - 1] + totals[i - 2]) <= STEADY_BEND * totals[i];
    }
    *is_steady &= count > 2;
    return HF_OK;
}

static hf_status read_last_state(gatherer *g, const hf_member *member, hf_error *error) {
    hf_span span;
    const hf_status status =
        hf_history_live(&g->stored, &span, g->study->query, member->instance, member->instance->progress.end_ms, error);
    return status ? status : take_rows(g, 1, error);
}

static hf_status gather_live(gatherer *g, hf_cohort *cohort, hf_evidence *evidence, hf_error *error) {
    const bool at_end = hf_study_takes_last_states(g->study);
    evidence->is_repeatable = cohort->quality.sample_bytes <= 1;
    for (guint i = 0; i < cohort->members->len; i++) {
        hf_member *member = hf_cohort_member(cohort, i);
        if (member->part != g->part || (!at_end && !hf_member_has_age(member, cohort->age_s))) continue;
        hf_status status = at_end ? read_last_state(g, member, error)
                                  : read_at_age(&evidence->is_repeatable, g, member, cohort->age_s, error);
        if (!status) status = testify(g, evidence, member, heap_witness(g->study, member), error);
        if (status) return status;
    }
    return flush_runs(g, evidence, cohort, true, error);
}

/* The processes of one run do not peak together, so the largest stands for it. */
static hf_member *highest_peak(const hf_cohort *cohort, size_t part) {
    hf_member *highest = NULL;
    for (guint i = 0; i < cohort->members->len; i++) {
        hf_member *member = hf_cohort_member(cohort, i);
        if (member->part != part) continue;
        if (!highest || member->instance->progress.peak_bytes > highest->instance->progress.peak_bytes)
            highest = member;
    }
    return highest;
}

static hf_status gather_peak(gatherer *g, hf_cohort *cohort, hf_evidence *evidence, hf_error *error) {
    evidence->is_repeatable = hf_study_takes_last_states(g->study) && cohort->quality.sample_bytes <= 1;
    const hf_member *only = g->study->adds_processes ? highest_peak(cohort, g->part) : NULL;
    for (guint i = 0; i < cohort->members->len; i++) {
        hf_member *member = hf_cohort_member(cohort, i);
        if (!member->instance->progress.has_peak || (only && member != only)) continue;
        hf_status status = hf_history_peak(&g->stored, NULL, g->study->query, member->instance, error);
        if (!status) status = take_rows(g, 1, error);
        if (!status) status = testify(g, evidence, member, heap_witness(g->study, member), error);
        if (status) return status;
    }
    return flush(g, evidence, error);
}

/* All instances are read at the same ages, which all of them must have. */
static void plan_live_readings(gatherer *g) {
    const hf_study *study = g->study;
    g->window_start_s = (1 - LIVE_WINDOW) * study->age_s;
    size_t fewest = SIZE_MAX;
    for (guint i = 0; i < study->cohorts->len; i++) {
        const hf_cohort *cohort = hf_study_cohort(study, i);
        size_t count = 0;
        for (guint j = 0; j < cohort->members->len; j++) {
            const hf_member *member = hf_cohort_member(cohort, j);
            if (!hf_member_has_age(member, study->age_s)) continue;
            count++;
            g->window_start_s = fmax(g->window_start_s, member->first_age_s);
        }
        if (count) fewest = MIN(fewest, count);
    }
    g->live_readings = fewest < MANY_INSTANCES ? LIVE_READINGS : 1;
}

static unsigned bare_measures(const hf_cohort *cohort) {
    uint32_t lacks = 0;
    for (guint i = 0; i < cohort->members->len; i++) lacks |= hf_cohort_member(cohort, i)->instance->identity.lacks;
    return (lacks & HF_LACKS_LIVE_STACKS ? hf_reading_measures(HF_READING_LIVE) : 0) |
           (lacks & HF_LACKS_PEAK_STACKS ? hf_reading_measures(HF_READING_PEAK) : 0);
}

static hf_status gather_cohort(gatherer *g, hf_cohort *cohort, hf_side *side, unsigned measures, hf_error *error) {
    const bool has_allocated = g->study->usable & hf_reading_measures(HF_READING_ALLOCATED);
    measures &= g->study->usable;
    hf_status status = HF_OK;
    for (g->part = 0; !status && g->part < cohort->parts; g->part++) {
        if (has_allocated) status = gather_allocated(g, cohort, &side->readings[HF_READING_ALLOCATED], error);
        if (!status && measures & hf_reading_measures(HF_READING_LIVE))
            status = gather_live(g, cohort, &side->readings[HF_READING_LIVE], error);
        if (!status && measures & hf_reading_measures(HF_READING_PEAK))
            status = gather_peak(g, cohort, &side->readings[HF_READING_PEAK], error);
    }
    for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++)
        cohort->unnamed_shares[reading] = unnamed_share(g, &side->readings[reading]);
    const hf_reading chief = has_allocated ? HF_READING_ALLOCATED : HF_READING_LIVE;
    if (!has_allocated) cohort->quality.samples = hf_profile_total(&side->readings[chief].stacks).samples;
    cohort->quality.unnamed_share = cohort->unnamed_shares[chief];
    for (guint i = 0; i < cohort->members->len; i++)
        cohort->compared_instances += hf_cohort_member(cohort, i)->gave_evidence;
    return status;
}

hf_status hf_study_gather(hf_study *study, unsigned measures, const hf_site_options *options, hf_error *error) {
    hf_site_options across_builds = *options;
    across_builds.fold_unnamed = true;
    g_autoptr(GArray) is_named = g_array_new(false, false, sizeof(bool));
    gatherer g = {study, hf_sites_new(study->query, &across_builds), .is_named = is_named};
    plan_live_readings(&g);
    study->sides = g_new(hf_side, study->cohorts->len);
    for (guint i = 0; i < study->cohorts->len; i++) hf_side_init(&study->sides[i]);
    hf_status status = HF_OK;
    for (guint i = 0; i < study->cohorts->len; i++) study->bare |= bare_measures(hf_study_cohort(study, i));
    for (guint i = 0; !status && i < study->cohorts->len; i++)
        status = gather_cohort(&g, hf_study_cohort(study, i), &study->sides[i], measures, error);
    hf_id_map_fini(&g.numbers, NULL);
    hf_profile_fini(&g.stored);
    hf_profile_fini(&g.rows);
    return status;
}
