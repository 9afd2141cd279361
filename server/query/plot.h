/* Private to the module: the points of one group of instances on a grid of steps. */
#pragma once

#include "query/series.h"

typedef struct {
    const hf_selection *selection;
    const hf_series_options *options;
    hf_series_set *set; /* Gives the grid, and takes samples and loss. */
    /* NULL without a split. By the name of a part, its column plus one; the last column takes the other parts. */
    GHashTable *columns;
    size_t column_count;
    hf_error *error;
} hf_plot;

/* The name of the part under which a site counts. */
const char *hf_plot_part_of(const hf_site *site, const hf_series_options *options);

/* Fills `out`, which starts as zeros and has the steps of each column in turn. */
hf_status hf_plot_rates(double *out, const hf_plot *plot, const GPtrArray *instances);
hf_status hf_plot_levels(double *out, const hf_plot *plot, const GPtrArray *instances);
