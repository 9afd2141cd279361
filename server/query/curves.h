/* Private to the module: each function's live tally through an instance's readings, thinned to a bounded number. */
#pragma once

#include "query/selection.h"
#include "query/sites.h"
#include "store/id_map.h"

enum { HF_CURVE_READINGS = 128 };

/* What is kept from one instance to the next. All zeros but for `sites` is the start. */
typedef struct {
    hf_sites *sites;
    hf_id_map leaves; /* Of each stack: twice its function's number plus two, and one more if it has no name. */
    GArray *columns;  /* uint32_t by function: its place in a reading plus one, or zero. */
    GArray *readings; /* hf_tally, a reading after another, since that is how they come. */
} hf_curve_reader;

void hf_curve_reader_fini(hf_curve_reader *shared);

typedef struct {
    size_t count;
    double ages_s[HF_CURVE_READINGS]; /* Rising strictly. */
    int64_t times_ms[HF_CURVE_READINGS];
    GArray *functions;        /* uint32_t: the number of each curve's. */
    const hf_tally *readings; /* The reader's, until its next use. */
    hf_gauges gauges;         /* At the last reading. */
    bool ends_at_exit;        /* The last reading is what the process's shutdown left. */
    hf_loss loss;
    double samples, bytes, unnamed_bytes; /* Live at the last reading. */
} hf_curves;

/* Only for the functions that hold something at the last reading, or just before a shutdown. Call hf_curves_fini on
 * failure too. */
hf_status hf_curves_read(hf_curves *out, const hf_selection *selection, const hf_instance *instance,
                         hf_curve_reader *shared, hf_error *error);
/* The function's tally at each reading. */
void hf_curves_get(hf_tally out[HF_CURVE_READINGS], const hf_curves *curves, size_t index);
void hf_curves_fini(hf_curves *curves);
