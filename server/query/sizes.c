#include "query/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "query/fleet.h"
#include "query/internal.h"
#include "query/rows.h"

typedef struct {
    hf_profile rows;
    hf_sketch_sum sizes, large_sizes;
    hf_loss loss;
    bool with_sketches;
} gathering;

static void free_sizes(void *owned) {
    hf_sizes *sizes = owned;
    free(sizes->sizes.items);
    free(sizes->large_sizes.items);
    g_free(sizes);
}

static hf_status add_block(void *context, const hf_block *block) {
    gathering *sum = context;
    hf_profile_add(&sum->rows, &block->allocated, 1);
    hf_loss_add(&sum->loss, &block->span.loss);
    if (!sum->with_sketches) return HF_OK;
    hf_sketch_sum_add(&sum->sizes, &block->sizes);
    hf_sketch_sum_add(&sum->large_sizes, &block->large_sizes);
    return HF_OK;
}

static hf_status fill_classes(hf_sizes *out, const hf_profile *rows, hf_sites *sites, const char *function,
                              hf_error *error) {
    double bytes = 0, unnamed_bytes = 0;
    for (const hf_row *row = rows->rows; row && row < rows->rows + rows->count; row++) {
        const hf_site *site;
        const hf_status status = hf_sites_get(&site, sites, row->stack, error);
        if (status) return status;
        if (function && strcmp(site->frames[0]->name, function) != 0) continue;
        if (row->size_class >= HF_SIZE_CLASS_COUNT) {
            out->unsized_bytes += row->tally.bytes;
            continue;
        }
        hf_tally_add(&out->classes[row->size_class], &row->tally);
        if (row->tally.usable_bytes < row->tally.bytes) out->classes[row->size_class].usable_bytes = NAN;
        out->quality.samples += row->tally.samples;
        bytes += row->tally.bytes;
        if (!site->frames[0]->named) unnamed_bytes += row->tally.bytes;
    }
    if (bytes > 0) out->quality.unnamed_share = unnamed_bytes / bytes;
    return HF_OK;
}

hf_status hf_sizes_gather(const hf_sizes **out, const hf_selection *selection, hf_sites *sites, const char *function,
                          size_t limit, hf_error *error) {
    hf_sizes *made = hf_query_own(selection->query, g_new0(hf_sizes, 1), free_sizes);
    hf_quality_add_blind(&made->quality, selection, HF_ALLOC_BYTES);
    selection = hf_selection_having(selection, HF_ALLOC_BYTES);
    made->has_sketches = !function;
    for (size_t i = 0; i < selection->count; i++) {
        hf_quality_add_instance(&made->quality, selection->instances[i], hf_query_now_ms(selection->query));
        made->has_sketches &= !hf_rows_are_narrowed(selection->query, selection->instances[i]);
    }
    gathering sum = {.with_sketches = made->has_sketches};
    if (!sites) sites = hf_sites_new(selection->query, &(hf_site_options){0});
    hf_status status = hf_fleet_scan(selection, HF_PART_ALLOCATED | (sum.with_sketches ? HF_PART_SKETCHES : 0),
                                     add_block, &sum, error);
    if (!status) status = fill_classes(made, &sum.rows, sites, function, error);
    made->quality.loss = sum.loss;
    made->sizes = hf_sketch_sum_cut(&sum.sizes, limit);
    made->large_sizes = hf_sketch_sum_cut(&sum.large_sizes, limit);
    hf_profile_fini(&sum.rows);
    hf_sketch_sum_fini(&sum.sizes);
    hf_sketch_sum_fini(&sum.large_sizes);
    if (!status) *out = made;
    return status;
}
