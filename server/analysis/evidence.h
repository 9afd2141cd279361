/* What the instances of one side showed in one reading, by function and instance. */
#pragma once

#include "analysis/catalog.h"
#include "analysis/measure.h"
#include "summary/profile.h"

enum { HF_BASE, HF_HEAD, HF_SIDE_COUNT };

/* An instance, as a unit of evidence. */
typedef struct {
    const void *source; /* The caller's. */
    double exposure;    /* What its amounts are divided by: units of work, seconds, or 1. Above zero. */
    double seconds;     /* Over which it allocated them. */
    double weight;      /* In its side's means; see hf_witness_weight. */
    uint64_t sample_bytes;
    double traffic; /* For a heap: the work that it may grow with, or zero if that is unknown. */
} hf_witness;

/* Witnesses count alike once they have enough data, and in proportion to their exposure below that. The two means are
 * the side's, since a weight that followed the witness's own bytes would bias the result. */
double hf_witness_weight(const hf_witness *witness, double mean_exposure, double mean_bytes);

typedef struct {
    double amounts[HF_AMOUNT_COUNT];
    float bytes_variance, objects_variance;
    uint32_t witness;
} hf_cell;

typedef struct {
    GArray *cells;  /* hf_cell, for the witnesses that had any; or NULL. */
    hf_tally sum;   /* Of each witness's tally times its weight over its exposure. */
    uint32_t place; /* Private: of its cell, while a witness is being added. */
} hf_column;

typedef struct {
    GArray *witnesses; /* hf_witness */
    GPtrArray *pages;  /* Of columns by function, or NULL: a trend's sides each have few of all its functions. */
    hf_column total;
    hf_profile stacks; /* Summed as in a column. */
    double weight;     /* Of all witnesses. */
    size_t cell_count;
    bool is_repeatable; /* The caller's word that the same code would give the same figures again. */
} hf_evidence;

typedef struct {
    hf_evidence readings[HF_READING_COUNT];
} hf_side;

void hf_side_init(hf_side *side);
void hf_side_fini(hf_side *side);
/* Such as requests per second in one instance. NAN if it has no witness of allocations. */
double hf_side_exposure_per_second(const hf_side *side);

/* `rows` name stacks by their number in `catalog`. It loses its empty ones. */
void hf_evidence_add(hf_evidence *evidence, const hf_catalog *catalog, const hf_witness *witness, hf_profile *rows);

static inline const hf_witness *hf_evidence_witness(const hf_evidence *evidence, size_t index) {
    return &g_array_index(evidence->witnesses, hf_witness, index);
}

/* Empty for a function that it has not met. */
const hf_column *hf_evidence_column(const hf_evidence *evidence, uint32_t function);
/* The mean over witnesses, for each unit of exposure. */
double hf_evidence_mean(const hf_evidence *evidence, uint32_t function, hf_amount amount);

/* Usable bytes are those requested where the allocator did not tell. */
double hf_tally_amount(const hf_tally *tally, hf_amount amount);
