/* Whether one function's live bytes in one instance look like a leak. docs/leaks.md gives the reasoning. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "summary/tally.h"

typedef struct {
    double bytes_per_second, variance;
    size_t first; /* The reading at which the window that shows it begins. */
} hf_growth;

/* Without the blocks' ages, fewer readings cannot tell growth from a working set that comes and goes. */
enum { HF_AGELESS_READINGS = 6 };

/* `ages_s` rise strictly, and `live` has the function's tally at each. */
bool hf_leak_find(hf_growth *out, const double *ages_s, const hf_tally *live, size_t count);

/* Growth on several instances. All zeros is none. */
typedef struct {
    size_t count;
    double sum, squares, variance;
} hf_growth_sum;

typedef struct {
    double mean, low, high;
} hf_growth_mean;

void hf_growth_add(hf_growth_sum *sum, const hf_growth *growth);
/* With a 95% interval, from each one's error or their spread, whichever is wider. */
hf_growth_mean hf_growth_mean_of(const hf_growth_sum *sum);
