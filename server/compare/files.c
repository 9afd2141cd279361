#include "compare/files.h"

#include "query/imports.h"

/* Bytes come before objects, and allocations before levels. */
static const struct {
    hf_measure measure;
    hf_metric metric;
} PREFERRED[] = {
    {HF_MEASURE_ALLOC_BYTES, HF_ALLOC_BYTES},     {HF_MEASURE_USABLE_BYTES, HF_ALLOC_BYTES},
    {HF_MEASURE_LIVE_BYTES, HF_LIVE_BYTES},       {HF_MEASURE_PEAK_BYTES, HF_PEAK_BYTES},
    {HF_MEASURE_ALLOC_OBJECTS, HF_ALLOC_OBJECTS}, {HF_MEASURE_LIVE_OBJECTS, HF_LIVE_OBJECTS},
};

unsigned hf_measures_told(const hf_instance *instance) {
    unsigned told = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(PREFERRED); i++)
        if (!hf_instance_is_foreign(instance) || !hf_instance_lacks(instance, PREFERRED[i].metric))
            told |= hf_measure_bit(PREFERRED[i].measure);
    return told;
}

unsigned hf_measures_told_by_any(const hf_selection *selection) {
    unsigned told = 0;
    for (size_t i = 0; i < selection->count; i++) told |= hf_measures_told(selection->instances[i]);
    return told;
}

unsigned hf_measures_usable(const hf_instance *instance, bool has_per) {
    const bool needs_per = hf_instance_lacks_duration(instance) && instance->identity.lacks & HF_LACKS_WHOLE_RUN;
    return hf_measures_told(instance) & ~(needs_per && !has_per ? hf_reading_measures(HF_READING_ALLOCATED) : 0);
}

static unsigned usable_in_all(const hf_selection *const *selections, size_t count, bool has_per) {
    unsigned common = ~0U;
    for (size_t i = 0; i < count; i++) {
        unsigned any = 0;
        for (size_t k = 0; k < selections[i]->count; k++)
            any |= hf_measures_usable(selections[i]->instances[k], has_per);
        common &= any;
    }
    return common;
}

hf_measure hf_keep_comparable(const hf_selection **selections, size_t count, unsigned wanted, bool has_per) {
    const unsigned usable = wanted & usable_in_all(selections, count, has_per);
    const unsigned told = wanted & usable_in_all(selections, count, true);
    const unsigned choices = usable ? usable : told ? told : wanted;
    size_t lead = 0;
    while (!(choices & hf_measure_bit(PREFERRED[lead].measure))) lead++;
    const bool needs_duration =
        usable && !has_per && hf_measure_reading(PREFERRED[lead].measure) == HF_READING_ALLOCATED;
    for (size_t i = 0; i < count; i++) {
        selections[i] = hf_selection_prune_imports(selections[i], PREFERRED[lead].metric);
        if (needs_duration) selections[i] = hf_selection_prune_untimed(selections[i], true);
    }
    return PREFERRED[lead].measure;
}
