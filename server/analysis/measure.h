/* The metrics that a comparison can judge, and the readings of an instance that they come from. */
#pragma once

#include "base/status.h"

typedef enum { HF_READING_ALLOCATED, HF_READING_LIVE, HF_READING_PEAK, HF_READING_COUNT } hf_reading;
typedef enum { HF_AMOUNT_BYTES, HF_AMOUNT_OBJECTS, HF_AMOUNT_USABLE, HF_AMOUNT_COUNT } hf_amount;

typedef enum {
    HF_MEASURE_ALLOC_BYTES,
    HF_MEASURE_ALLOC_OBJECTS,
    HF_MEASURE_USABLE_BYTES,
    HF_MEASURE_LIVE_BYTES,
    HF_MEASURE_LIVE_OBJECTS,
    HF_MEASURE_PEAK_BYTES,
    HF_MEASURE_COUNT
} hf_measure;

/* A set of measures is a mask of these bits. */
static inline unsigned hf_measure_bit(hf_measure measure) { return 1u << measure; }

/* Indexed by measure, and ending with NULL. */
extern const char *const hf_measure_names[HF_MEASURE_COUNT + 1];

/* HF_ERR_MALFORMED: no measure has that name. The error calls it `what`. */
hf_status hf_measure_parse(hf_measure *out, const char *name, const char *what, hf_error *error);
hf_reading hf_measure_reading(hf_measure measure);
hf_amount hf_measure_amount(hf_measure measure);
/* The set of measures that come from it. */
unsigned hf_reading_measures(hf_reading reading);
