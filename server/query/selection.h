/* The instances that a selector matches within a range of time. */
#pragma once

#include "query/instance.h"
#include "store/horizons.h"

#define HF_TIME_DEFAULT INT64_MIN

/* (from, to]. A push belongs to the range in which it ends. Either bound may be HF_TIME_DEFAULT. */
typedef struct {
    int64_t from_ms, to_ms;
} hf_range;

typedef struct {
    hf_query *query;
    const char *selector;          /* As given. */
    hf_range range;                /* With the defaults filled in: the selection's first data, and now. */
    const hf_instance **instances; /* Those that match and were running at some time in the range, oldest first. */
    size_t count;

    /* Private. */
    hf_range given;     /* Widened where finer blocks have gone. */
    int64_t expired_ms; /* Not zero if a matching service has lost data in the given range, up to then. */
    hf_drop_cause causes[HF_LEVEL_COUNT]; /* Why a matching service's levels end where they do. */
    const char *lacked;                   /* In words, if all that matched were left out for lacking something. */
    GArray *matchers;
    GHashTable *partial_releases; /* Releases of which some instance in the given range was not selected. */
} hf_selection;

/* The query owns the result. An empty selector matches everything, and matching nothing is no failure. The range is
 * widened to the blocks that retention has left, and starts after what has expired; see hf_query_retention_note.
 * HF_ERR_MALFORMED: the selector does not parse, or the range ends before it starts. HF_ERR_LIMIT: it is too long. */
hf_status hf_select(const hf_selection **out, hf_query *query, const char *selector, hf_range range, hf_error *error);

/* The same, but a selector that does not name `heap` chooses the rows of every heap, not of malloc's alone. */
hf_status hf_select_all_heaps(const hf_selection **out, const hf_selection *like, hf_error *error);
/* Every instance, over all time, with no note on retention. */
hf_status hf_select_everything(const hf_selection **out, hf_query *query, hf_error *error);
/* Selects copies of an array of hf_instance, over all time, without walking the store. */
hf_status hf_select_these(const hf_selection **out, hf_query *query, const GArray *instances, hf_error *error);
/* Without the instances whose source cannot tell the metric. The query owns the result. */
const hf_selection *hf_selection_having(const hf_selection *selection, hf_metric metric);
/* The same, but blind agents stay, to be warned of. If nothing stays, hf_selection_why_empty says why. */
const hf_selection *hf_selection_prune_imports(const hf_selection *selection, hf_metric metric);
/* The same for imports that tell no duration. */
const hf_selection *hf_selection_prune_untimed(const hf_selection *selection, bool keeps_whole_runs);
/* Whether stacks of a selected service have the label, as they do a thread's or `heap`. */
hf_status hf_selection_has_row_label(bool *out, const hf_selection *selection, const char *name, hf_error *error);

/* For an empty selection: one sentence on which part of the selector or range is at fault, and what does exist. */
const char *hf_selection_why_empty(const hf_selection *selection);
