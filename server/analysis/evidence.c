#include "analysis/evidence.h"

#include <math.h>

/* With this many samples, a site with a twentieth of them has the 10% error by which instances differ anyway. */
static const double ENOUGH_SAMPLES = 2000;
/* Even an exact instance says little about the rate if it has seen a small part of what its peers have. */
static const double ENOUGH_EXPOSURE = 0.1;
enum { PAGE_COLUMNS = 16 };

double hf_witness_weight(const hf_witness *witness, double mean_exposure, double mean_bytes) {
    const double part = witness->exposure / mean_exposure;
    if (witness->sample_bytes <= 1) return fmin(1, part / ENOUGH_EXPOSURE);
    const double samples = part * fmax(1, mean_bytes / (double)witness->sample_bytes);
    return fmin(samples / (samples + ENOUGH_SAMPLES), part / ENOUGH_EXPOSURE);
}

double hf_tally_amount(const hf_tally *tally, hf_amount amount) {
    if (amount == HF_AMOUNT_OBJECTS) return tally->objects;
    return amount == HF_AMOUNT_USABLE ? fmax(tally->usable_bytes, tally->bytes) : tally->bytes;
}

static void column_fini(const hf_column *column) {
    if (column->cells) g_array_unref(column->cells);
}

static void free_page(void *page) {
    for (size_t i = 0; page && i < PAGE_COLUMNS; i++) column_fini((hf_column *)page + i);
    g_free(page);
}

static hf_column *open_column(hf_evidence *evidence, uint32_t function) {
    GPtrArray *pages = evidence->pages;
    const guint page = function / PAGE_COLUMNS;
    if (page >= pages->len) g_ptr_array_set_size(pages, (gint)page + 1);
    if (!pages->pdata[page]) pages->pdata[page] = g_new0(hf_column, PAGE_COLUMNS);
    return (hf_column *)pages->pdata[page] + function % PAGE_COLUMNS;
}

void hf_side_init(hf_side *side) {
    for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++) {
        side->readings[reading] = (hf_evidence){.witnesses = g_array_new(false, false, sizeof(hf_witness)),
                                                .pages = g_ptr_array_new_with_free_func(free_page)};
    }
}

void hf_side_fini(hf_side *side) {
    for (hf_reading reading = 0; reading < HF_READING_COUNT; reading++) {
        hf_evidence *evidence = &side->readings[reading];
        g_array_unref(evidence->witnesses);
        g_ptr_array_unref(evidence->pages);
        column_fini(&evidence->total);
        hf_profile_fini(&evidence->stacks);
    }
}

static void add_cell(hf_evidence *evidence, hf_column *column, hf_cell cell) {
    cell.witness = evidence->witnesses->len - 1;
    if (!column->cells) column->cells = g_array_new(false, false, sizeof(hf_cell));
    g_array_append_val(column->cells, cell);
    evidence->cell_count++;
}

static void add_to_cell(hf_cell *cell, hf_column *column, const hf_tally *tally, double factor) {
    const double bytes = tally->bytes;
    cell->amounts[HF_AMOUNT_BYTES] += bytes;
    cell->amounts[HF_AMOUNT_OBJECTS] += tally->objects;
    cell->amounts[HF_AMOUNT_USABLE] += MAX(tally->usable_bytes, bytes);
    cell->bytes_variance += (float)tally->bytes_variance;
    cell->objects_variance += (float)tally->objects_variance;
    hf_tally_add_weighted(&column->sum, tally, factor);
}

/* A witness's cells are added up side by side, and only then go to their columns, which lie all over memory. */
static void add_cells(hf_evidence *evidence, const hf_catalog *catalog, const hf_profile *rows, double factor) {
    g_autofree hf_column **columns = g_new(hf_column *, rows->count);
    uint32_t used = 0;
    for (size_t i = 0; i < rows->count; i++) {
        columns[i] = open_column(evidence, hf_catalog_stack(catalog, rows->rows[i].stack)->calls[0].function);
        if (!columns[i]->place) columns[i]->place = ++used;
    }
    g_autofree hf_cell *cells = g_new0(hf_cell, used + 1); /* The total comes first. */
    for (size_t i = 0; i < rows->count; i++) {
        add_to_cell(&cells[columns[i]->place], columns[i], &rows->rows[i].tally, factor);
        add_to_cell(&cells[0], &evidence->total, &rows->rows[i].tally, factor);
    }
    add_cell(evidence, &evidence->total, cells[0]);
    for (size_t i = 0; i < rows->count; i++) {
        if (columns[i]->place) add_cell(evidence, columns[i], cells[columns[i]->place]);
        columns[i]->place = 0;
    }
}

void hf_evidence_add(hf_evidence *evidence, const hf_catalog *catalog, const hf_witness *witness, hf_profile *rows) {
    const double factor = witness->weight / witness->exposure;
    g_array_append_val(evidence->witnesses, *witness);
    evidence->weight += witness->weight;
    hf_profile_drop_empty(rows);
    if (rows->count) add_cells(evidence, catalog, rows, factor);
    hf_profile_add(&evidence->stacks, rows, factor);
}

const hf_column *hf_evidence_column(const hf_evidence *evidence, uint32_t function) {
    static const hf_column EMPTY;
    if (function == HF_TOTAL) return &evidence->total;
    const guint page = function / PAGE_COLUMNS;
    const hf_column *columns = page < evidence->pages->len ? evidence->pages->pdata[page] : NULL;
    return columns ? &columns[function % PAGE_COLUMNS] : &EMPTY;
}

double hf_evidence_mean(const hf_evidence *evidence, uint32_t function, hf_amount amount) {
    const double sum = hf_tally_amount(&hf_evidence_column(evidence, function)->sum, amount);
    return sum > 0 ? sum / evidence->weight : 0;
}

double hf_side_exposure_per_second(const hf_side *side) {
    const hf_evidence *evidence = &side->readings[HF_READING_ALLOCATED];
    double exposure = 0, seconds = 0;
    for (guint i = 0; i < evidence->witnesses->len; i++) {
        exposure += hf_evidence_witness(evidence, i)->exposure;
        seconds += hf_evidence_witness(evidence, i)->seconds;
    }
    return exposure / seconds;
}
