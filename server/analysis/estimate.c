#include "analysis/estimate.h"

#include <math.h>

/* What subtracting a function from the total may leave behind. */
static const double ROUNDING = 1e-12;

static double gap_of(const hf_witness *witness) {
    return witness->sample_bytes > 1 ? (double)witness->sample_bytes : 0;
}

void hf_rates_init(hf_rates *rates, const hf_evidence *evidence, hf_amount amount) {
    const size_t count = evidence->witnesses->len;
    *rates = (hf_rates){.evidence = evidence, .amount = amount, .values = g_new0(double, count), .count = count};
}

void hf_rates_fini_sides(hf_rates rates[HF_SIDE_COUNT]) {
    for (int side = 0; side < HF_SIDE_COUNT; side++) g_free(rates[side].values);
}

void hf_rates_add(hf_rates *rates, uint32_t function, double factor) {
    const hf_column *column = hf_evidence_column(rates->evidence, function);
    if (!column->cells) return;
    const double per_byte = hf_tally_amount(&column->sum, rates->amount) / column->sum.bytes;
    if (isfinite(per_byte)) rates->per_byte = fmax(rates->per_byte, per_byte);
    for (guint i = 0; i < column->cells->len; i++) {
        const hf_cell *cell = &g_array_index(column->cells, hf_cell, i);
        const hf_witness *witness = hf_evidence_witness(rates->evidence, cell->witness);
        const double amount = cell->amounts[rates->amount], before = rates->values[cell->witness];
        const double after = before + factor * amount / witness->exposure;
        rates->values[cell->witness] = after > ROUNDING * before ? after : 0;
        if (factor < 0) continue; /* Taking an estimate out makes the rest no surer. */
        rates->variance += rates->amount == HF_AMOUNT_OBJECTS
                               ? cell->objects_variance
                               : cell->bytes_variance * rates->per_byte * rates->per_byte;
        rates->sampled += amount * gap_of(witness);
    }
}

static double grain_of(const hf_rates *own, const hf_rates *other) {
    if (own->sampled > 0) return own->variance / own->sampled;
    if (other->sampled > 0) return other->variance / other->sampled;
    return fmax(own->per_byte, other->per_byte) > 0 ? fmax(own->per_byte, other->per_byte) : 1;
}

static hf_estimate estimate(const hf_rates *rates, const double *scales, double grain) {
    hf_estimate out = {.grain = grain};
    double leverage = 0;
    for (size_t i = 0; i < rates->count; i++) {
        const hf_witness *witness = hf_evidence_witness(rates->evidence, i);
        const double part = witness->weight / rates->evidence->weight, scale = scales ? scales[i] : 1;
        const double reach = gap_of(witness) / (witness->exposure * scale);
        out.mean += part * rates->values[i] / scale;
        out.reach += part * part * reach;
        out.concentration += part * part;
        leverage += part * (1 - part) * reach;
    }
    if (rates->count < 2 || out.mean <= 0 || out.concentration >= 1) return out;
    for (size_t i = 0; i < rates->count; i++) {
        const double part = hf_evidence_witness(rates->evidence, i)->weight / rates->evidence->weight;
        const double residual = rates->values[i] / (scales ? scales[i] : 1) / out.mean - 1;
        out.scatter += part * residual * residual / (1 - out.concentration);
        out.seen += part * part * residual * residual / (1 - out.concentration);
    }
    out.noise = grain * leverage / out.mean / (1 - out.concentration);
    out.degrees = 1 / out.concentration - 1;
    return out;
}

void hf_estimate_sides(hf_estimate out[HF_SIDE_COUNT], const hf_rates rates[HF_SIDE_COUNT],
                       double *const scales[HF_SIDE_COUNT]) {
    for (int side = 0; side < HF_SIDE_COUNT; side++)
        out[side] = estimate(&rates[side], scales ? scales[side] : NULL, grain_of(&rates[side], &rates[!side]));
}
