/* The verdict on two sides' evidence. docs/verdict.md has the method, and docs/compare.md the meaning of each field. */
#pragma once

#include "analysis/budget.h"
#include "analysis/contrast.h"
#include "analysis/lineage.h"

typedef enum { HF_PER_WORK, HF_PER_SECOND, HF_PER_INSTANCE } hf_per;

typedef struct {
    const hf_catalog *catalog;
    const hf_side *sides; /* Base and head. */
    const hf_budget *budget;
    unsigned measures;    /* To judge. Each has witnesses on both sides. */
    unsigned decisive;    /* Those whose totals must be known to be steady for a pass. */
    unsigned totals_only; /* Those whose functions cannot be matched between the sides. */
    hf_per per;
    double min_effect, alpha;
    size_t limit; /* On function rows. */
    bool is_whole_runs;
    bool is_starting[HF_SIDE_COUNT]; /* The side's allocations are inflated by its start-up, and the other's are not. */
} hf_question;

typedef enum {
    HF_CAUSE_CALLS,
    HF_CAUSE_BLOCKS,
    HF_CAUSE_SIZE_CLASS,
    HF_CAUSE_RETENTION,
    HF_CAUSE_LIVE_BLOCKS,
    HF_CAUSE_SITE, /* It is new, or has vanished. */
    HF_CAUSE_COUNT
} hf_cause_kind;

typedef struct {
    hf_cause_kind kind;
    uint32_t function; /* Whose figures these are. For a total, the one that this cause changed most. */
    double base, head;
} hf_cause;

typedef struct {
    uint32_t function;
    hf_measure measure;
    const hf_kin *kin;
    hf_change own;
    hf_change net; /* What the verdict follows. It differs from `own` only if `has_net`. */
    bool has_net;
    hf_verdict verdict;
    double share, min_effect, detectable;
    double p; /* NAN for a direct comparison. */
    bool is_accepted;
    bool follows_traffic; /* It only seems to change, because the sides differ in traffic. */
    bool holds_back;      /* It may have outgrown what the budget accepts. */
    bool may_be_start_up; /* It would be flagged, were a side not still starting. */
    hf_cause causes[HF_CAUSE_COUNT];
    size_t cause_count;
    const hf_calls *stack; /* The one that changed most, or NULL. */
    double stack_values[HF_SIDE_COUNT];

    /* Private. */
    double weight;  /* Its part of the false alarms; zero if it cannot be flagged. */
    double size;    /* Of the change, as a part of the total. */
    double allowed; /* How much of an accepted function's growth leaves the total. */
    bool is_examined;
} hf_finding;

typedef enum { HF_LIMIT_WITHIN, HF_LIMIT_INCONCLUSIVE, HF_LIMIT_EXCEEDED } hf_limit_verdict;

typedef struct {
    const hf_rule *rule;
    const char *name;
    hf_measure measure;
    double head, low, high; /* NAN if the head has no such reading. */
    hf_limit_verdict verdict;
    bool may_be_start_up;
} hf_limit_check;

typedef struct {
    hf_verdict verdict;
    GArray *findings; /* hf_finding, worst first. */
    size_t omitted, omitted_flagged;
    size_t flagged_functions; /* That have a row with the same verdict as the whole, listed or not. */
    GArray *limits;           /* hf_limit_check */
    GArray *kin;
    unsigned direct;     /* Measures whose totals were compared directly. */
    unsigned assumed;    /* Measures whose totals' spread had to be assumed. */
    double common_shift; /* The change of the median function's allocations. */
    /* For an inconclusive verdict; NAN where it would not help. */
    double needed_instances, needed_duration_factor;
} hf_answer;

/* The answer points into the question's catalog and budget. */
void hf_judge(hf_answer *out, const hf_question *question);
void hf_answer_fini(hf_answer *answer);
/* NULL if that measure was not judged. */
const hf_finding *hf_answer_total(const hf_answer *answer, hf_measure measure);
/* Whether a listed row or a limit is in doubt because a side is still starting. */
bool hf_answer_awaits_start_up(const hf_answer *answer);

/* The finding's value in each witness. Release them with hf_rates_fini_sides. */
void hf_finding_rates(hf_rates out[HF_SIDE_COUNT], const hf_question *question, const hf_finding *finding);

/* The part of HF_ALPHA for a bot's look number `look`, from 1. The parts of all looks add up to the whole. */
double hf_alpha_of_look(int64_t look);
