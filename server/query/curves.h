/* Private to the module: each function's live tally through an instance's readings, thinned to a bounded number. */
#pragma once

#include "query/selection.h"
#include "query/sites.h"

enum { HF_CURVE_READINGS = 128 };

typedef struct {
    size_t count;
    double ages_s[HF_CURVE_READINGS]; /* Rising strictly. */
    int64_t times_ms[HF_CURVE_READINGS];
    GHashTable *by_function; /* From a function's number to its hf_tally at each reading. */
    hf_gauges gauges;        /* At the last reading. */
    bool ends_at_exit;       /* The last reading is what the process's shutdown left. */
    hf_loss loss;
    double samples, bytes, unnamed_bytes; /* Live at the last reading. */
} hf_curves;

/* Only for the functions that hold something at the last reading, or just before a shutdown. Call hf_curves_fini on
 * failure too. */
hf_status hf_curves_read(hf_curves *out, const hf_selection *selection, const hf_instance *instance, hf_sites *sites,
                         hf_error *error);
void hf_curves_fini(hf_curves *curves);
