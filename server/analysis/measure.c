#include "analysis/measure.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

const char *const hf_measure_names[] = {
    "alloc_bytes", "alloc_objects", "usable_bytes", "live_bytes", "live_objects", "peak_bytes", NULL};

hf_status hf_measure_parse(hf_measure *out, const char *name, const char *what, hf_error *error) {
    for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++) {
        if (strcmp(hf_measure_names[measure], name) != 0) continue;
        *out = measure;
        return HF_OK;
    }
    g_autofree char *names = g_strjoinv(", ", (char **)hf_measure_names);
    return hf_fail(error, HF_ERR_MALFORMED, "%s is \"%.80s\"; it must be one of %s", what, name, names);
}

hf_reading hf_measure_reading(hf_measure measure) {
    if (measure == HF_MEASURE_PEAK_BYTES) return HF_READING_PEAK;
    return measure >= HF_MEASURE_LIVE_BYTES ? HF_READING_LIVE : HF_READING_ALLOCATED;
}

hf_amount hf_measure_amount(hf_measure measure) {
    if (measure == HF_MEASURE_USABLE_BYTES) return HF_AMOUNT_USABLE;
    const bool counts = measure == HF_MEASURE_ALLOC_OBJECTS || measure == HF_MEASURE_LIVE_OBJECTS;
    return counts ? HF_AMOUNT_OBJECTS : HF_AMOUNT_BYTES;
}

unsigned hf_reading_measures(hf_reading reading) {
    unsigned measures = 0;
    for (hf_measure measure = 0; measure < HF_MEASURE_COUNT; measure++)
        if (hf_measure_reading(measure) == reading) measures |= hf_measure_bit(measure);
    return measures;
}
