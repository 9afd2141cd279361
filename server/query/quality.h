/* How far an answer can be trusted. All zeros is the quality of nothing. */
#pragma once

#include "query/selection.h"

typedef struct {
    size_t instances;
    size_t lost_instances;
    size_t warned_instances;  /* Their agents said that they may be blind to something. */
    size_t foreign_instances; /* Another tool profiled them. */
    uint64_t sample_bytes;    /* The largest mean gap between samples; 1 if all instances are exact. */
    uint64_t missing_pushes;  /* Readings of these instances that the store never got. */
    double samples;
    double unnamed_share; /* Of the answer's bytes, allocated by a frame without a symbol. */
    hf_loss loss;
} hf_quality;

/* Fills in what the instance alone tells; the caller adds samples, loss and the unnamed share. */
void hf_quality_add_instance(hf_quality *quality, const hf_instance *instance, int64_t now_ms);
/* Counts as warned the instances that hf_selection_having leaves out because their agent is blind. */
void hf_quality_add_blind(hf_quality *quality, const hf_selection *selection, hf_metric metric);

/* Why an answer is empty when it selected only such instances. */
#define HF_BLIND_NOTE "no selected agent can see its host's allocations; `heapfleet instances` says why"
