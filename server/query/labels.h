/* The labels that a selection's instances and rows have, and their values. */
#pragma once

#include "query/selection.h"
#include "query/sites.h"

typedef struct {
    const char *name, *value;
    bool of_rows;     /* A thread's label, or `heap`; otherwise an instance's. */
    size_t instances; /* That have it, if it is an instance's. */
    hf_tally tally;   /* Of the rows that have it, if it is theirs. */
} hf_label_use;

/* Adds hf_label_use to `out`: one for each value that is not empty, in no order. `instance` is left out. */
void hf_labels_of_instances(GArray *out, const hf_selection *selection);
hf_status hf_labels_of_rows(GArray *out, hf_sites *sites, const hf_profile *rows, hf_error *error);
