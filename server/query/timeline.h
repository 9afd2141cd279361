/* The whole life of a selection's largest instance: the snapshots that it sent, with its peak and its last state. */
#pragma once

#include "query/call_tree.h"
#include "query/quality.h"
#include "summary/snapshot.h"

typedef struct {
    const hf_instance *instance; /* That with the largest peak. If it is NULL, `why_none` is a sentence. */
    const char *why_none;
    hf_quality quality;
    hf_axis axis;                               /* The one asked for, unless the instance has only the other. */
    hf_timeline_point points[HF_MAX_SNAPSHOTS]; /* Oldest first. */
    size_t count;
    hf_snapshot peak, last; /* With all their rows. */

    /* Private. */
    hf_snapshots sent;
    const hf_snapshot *sources[HF_MAX_SNAPSHOTS];
} hf_timeline;

/* With no `sites`, the points have no trees. The query owns the result. */
hf_status hf_timeline_gather(const hf_timeline **out, const hf_selection *selection, hf_axis axis, hf_sites *sites,
                             hf_call_tree_options tree_options, hf_error *error);

/* The snapshot with rows at `x`, on the timeline's axis; NULL if there is none. */
const hf_snapshot *hf_timeline_detailed_at(const hf_timeline *timeline, double x);
