/* Groups of instances, made comparable: read in one unit, without their start-up, and at one age. */
#pragma once

#include "analysis/verdict.h"
#include "query/quality.h"
#include "query/sites.h"

/* Of a larger group, this many are read, spread evenly over it. More would not change a verdict. */
enum { HF_MAX_COHORT_INSTANCES = 1000 };
/* Pairs of instance and function in one study, at 40 bytes each. */
enum { HF_MAX_STUDY_CELLS = 20000000 };
#define HF_WARMUP_DEFAULT INT64_C(-1)

typedef struct {
    const char *per; /* NULL to choose. */
    int64_t warmup_ns;
    hf_site_options sites;
} hf_study_options;

typedef struct {
    const hf_instance *instance;
    hf_range counted;               /* Where its allocations are read. */
    hf_span span;                   /* Of those. */
    double first_age_s, last_age_s; /* Between which its live heap can be read. */
    size_t part;                    /* Of its cohort's. */
    bool has_first_push;
    bool gave_evidence;
} hf_member;

typedef struct {
    const char *name; /* In sentences: "the base". */
    hf_range range;
    GArray *members; /* hf_member */
    hf_quality quality;
    size_t compared_instances;
    size_t runs;      /* That its processes make up, if they are added. */
    size_t parts;     /* As many as `runs` if each process's run is known, else one. */
    bool is_starting; /* It has done too little since its start-up for that to be left out. */
    double unnamed_shares[HF_READING_COUNT];
    double age_s; /* At which its live heap is read; NAN if it cannot be. */
} hf_cohort;

typedef struct {
    hf_query *query;
    GArray *cohorts; /* hf_cohort */
    GPtrArray *notes;

    /* Set by hf_study_plan. */
    bool is_starting; /* Any cohort is. */
    hf_per per;
    const char *unit;
    bool is_whole_runs;  /* Every member is an exact run that has ended. */
    bool is_of_files;    /* Every member is imported, and so is one reading. */
    unsigned told;       /* The measures that every member has. */
    unsigned usable;     /* Those that all of them can be judged by. */
    bool adds_processes; /* Each part of a cohort gives one witness: the mean of its runs. */
    double warmup_s;
    double age_s; /* That which most cohorts share; NAN for whole runs. */

    /* Set by hf_study_gather. */
    hf_catalog catalog;
    hf_side *sides; /* By cohort. */
    unsigned bare;  /* The measures of which some file has only a total. */
} hf_study;

/* The study points into the query. */
void hf_study_init(hf_study *study, hf_query *query);
void hf_study_fini(hf_study *study);
void hf_study_note(hf_study *study, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a cohort. Its members are those of `instances` that pushed in the range, and could see their allocations. */
hf_status hf_study_add(hf_study *study, const char *name, const GPtrArray *instances, hf_range range, hf_error *error);
/* For a poller, of a base and a head. HF_ERR_NOT_FOUND: the head runs but has had no traffic yet, which would
 * otherwise be judged per second, as a great improvement. */
hf_status hf_study_await_work(const hf_study *study, const char *per, hf_error *error);
/* With `is_strict`, HF_ERR_MISMATCH if a cohort does not report the unit that was asked for; else only if none does. */
hf_status hf_study_plan(hf_study *study, const hf_study_options *options, bool is_strict, hf_error *error);
/* Reads the allocations, and whatever else `measures` need. HF_ERR_LIMIT: past HF_MAX_STUDY_CELLS. */
hf_status hf_study_gather(hf_study *study, unsigned measures, const hf_site_options *options, hf_error *error);

static inline hf_cohort *hf_study_cohort(const hf_study *study, size_t index) {
    return &g_array_index(study->cohorts, hf_cohort, index);
}

static inline hf_member *hf_cohort_member(const hf_cohort *cohort, size_t index) {
    return &g_array_index(cohort->members, hf_member, index);
}

/* Whether live heaps are read at each member's end, and not at a common age. */
static inline bool hf_study_takes_last_states(const hf_study *study) {
    return study->is_whole_runs || study->is_of_files;
}

/* The name of what the measure is divided by. */
const char *hf_study_per(const hf_study *study, hf_measure measure);
/* Whether the cohort has that reading, taken as the others' were. */
bool hf_study_can_compare(const hf_study *study, size_t cohort, hf_reading reading);
/* The measures in which much of the cost has a name in only one of two cohorts, as when one is of a stripped build. */
unsigned hf_study_named_unlike(const hf_study *study, size_t one, size_t other);
/* Whether the function allocates, itself, in any cohort. */
bool hf_study_has(const hf_study *study, uint32_t function);

/* Private: the steps of hf_study_plan. */
hf_status hf_study_choose_unit(hf_study *study, const char *per, bool is_strict, hf_error *error);
hf_status hf_study_choose_warmup(hf_study *study, int64_t warmup_ns, hf_error *error);
void hf_study_choose_age(hf_study *study);
void hf_study_find_runs(hf_study *study);
double hf_study_exposure(const hf_study *study, const hf_span *span);
bool hf_member_has_age(const hf_member *member, double age_s);
