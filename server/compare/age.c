/* The process age at which live heaps are compared. Heaps grow with age, so any other comparison is unfair. */
#include "compare/study.h"

#include <math.h>

#include "base/clock.h"

/* A process's first reading may stand for an age this much before it, so that processes which have pushed once have
 * one in common. The first in a later range may not: that age would be read from outside the range. */
static const double AGE_SLACK = 0.9;
/* An age sixteen times greater is worth losing half of the instances for. */
static const double AGE_WORTH = 0.25;
enum { AGES_TRIED_PER_COHORT = 32 };

/* Where pushes have gone, a roll-up's last reading is its only one. */
static int64_t first_reading_ms(const hf_member *member) {
    return MIN(hf_progress_block_end_ms(&member->instance->progress, member->span.first_end_ms), member->span.end_ms);
}

static bool has_only_last_state(const hf_member *member) {
    return member->instance->progress.exited && first_reading_ms(member) == member->instance->progress.end_ms;
}

static void set_ages(hf_member *member, bool takes_last_states) {
    const hf_progress *progress = &member->instance->progress;
    const hf_span *span = &member->span;
    const int64_t first_ms = first_reading_ms(member);
    const double first_ns = first_ms == span->end_ms ? (double)span->end_age_ns
                            : first_ms == progress->first_end_ms
                                ? (double)progress->first_end_age_ns
                                : (double)(first_ms - progress->birth_ms) * HF_NS_PER_MS;
    /* A process's last state shows what its shutdown left, which is not what it held while it ran. */
    const bool has_shutdown = progress->exited && span->end_ms == progress->end_ms;
    const int64_t last_block_ms =
        span->end_ms - hf_level_floor_ms(hf_progress_finest(progress, span->end_ms), span->end_ms - 1) - 1;
    const double shutdown_ns =
        (double)member->instance->identity.push_interval_ns + (double)last_block_ms * HF_NS_PER_MS;
    const double last_ns = (double)span->end_age_ns - (has_shutdown ? shutdown_ns : 0);
    member->first_age_s = first_ns / HF_NS_PER_S;
    member->has_first_push = first_ms == progress->first_end_ms;
    member->last_age_s =
        has_only_last_state(member) && !takes_last_states ? NAN : fmax(first_ns, last_ns) / HF_NS_PER_S;
}

bool hf_member_has_age(const hf_member *member, double age_s) {
    return age_s >= (member->has_first_push ? AGE_SLACK : 1) * member->first_age_s && age_s <= member->last_age_s;
}

static size_t count_at(const hf_cohort *cohort, double age_s) {
    size_t count = 0;
    for (guint i = 0; i < cohort->members->len; i++) count += hf_member_has_age(hf_cohort_member(cohort, i), age_s);
    return count;
}

typedef struct {
    double age_s;
    size_t cohorts;
    double worth;
} choice;

static choice weigh_age(const hf_cohort *cohorts, size_t count, double age_s) {
    choice out = {.age_s = age_s};
    double variance = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t members = count_at(&cohorts[i], age_s);
        out.cohorts += members > 0;
        if (members) variance += 1 / (double)members;
    }
    out.worth = pow(age_s, AGE_WORTH) / variance;
    return out;
}

static double best_age_s(const hf_cohort *cohorts, size_t count) {
    choice best = {.age_s = NAN};
    for (size_t i = 0; i < count; i++) {
        const GArray *members = cohorts[i].members;
        const size_t tries = MIN(members->len, AGES_TRIED_PER_COHORT);
        for (size_t j = 0; j < tries; j++) {
            const choice next =
                weigh_age(cohorts, count, hf_cohort_member(&cohorts[i], j * members->len / tries)->last_age_s);
            if (next.cohorts > best.cohorts || (next.cohorts == best.cohorts && next.worth > best.worth)) best = next;
        }
    }
    return best.age_s;
}

void hf_study_choose_age(hf_study *study) {
    hf_cohort *cohorts = (hf_cohort *)study->cohorts->data;
    bool all_are_last_states = true;
    for (guint i = 0; i < study->cohorts->len; i++)
        for (guint j = 0; j < cohorts[i].members->len; j++)
            all_are_last_states &= has_only_last_state(hf_cohort_member(&cohorts[i], j));
    for (guint i = 0; i < study->cohorts->len; i++)
        for (guint j = 0; j < cohorts[i].members->len; j++)
            set_ages(hf_cohort_member(&cohorts[i], j), all_are_last_states);
    study->age_s = best_age_s(cohorts, study->cohorts->len);
    /* One that lacks that age is read at its own, which absolute limits can still use. */
    for (guint i = 0; i < study->cohorts->len; i++)
        cohorts[i].age_s = count_at(&cohorts[i], study->age_s) ? study->age_s : best_age_s(&cohorts[i], 1);
}
