#include "analysis/resident.h"

#include <math.h>

/* Statistics are stale once the heap has moved by this share of the anonymous memory, and by more than chance. */
static const double STALE_DRIFT_SHARE = 0.05;
/* The allocator's count agrees with the samples if it lies within their 95% interval, widened to about 99.7%. */
static const double AGREEMENT = 1.5;

/* The sampled blocks, with their rounding and headers. */
typedef struct {
    double requested_bytes, bytes, header_bytes;
    double below_bytes, above_bytes; /* To the ends of the 95% interval. */
} blocks;

static void set_part(hf_resident *out, hf_resident_kind kind, double bytes) {
    out->parts[kind].instances = 1;
    out->parts[kind].bytes = bytes;
}

static blocks place_samples(hf_resident *out, const hf_resident_input *in) {
    if (!in->sees_blocks) return (blocks){0};
    hf_tally all = in->live;
    hf_tally_add(&all, &in->inherited);
    const double rounding_bytes = fmax(0, in->live.usable_bytes - in->live.bytes);
    blocks sampled = {.requested_bytes = all.bytes, .header_bytes = in->header_bytes * all.objects};
    sampled.bytes = all.bytes + rounding_bytes + sampled.header_bytes;
    const hf_interval interval = hf_interval_of_bytes(&all, in->sample_bytes);
    const double scale = all.bytes > 0 ? sampled.bytes / all.bytes : 1;
    sampled.below_bytes = (all.bytes - interval.low) * scale;
    sampled.above_bytes = (interval.high - all.bytes) * scale;

    out->live = in->live;
    set_part(out, HF_RESIDENT_LIVE, in->live.bytes);
    set_part(out, HF_RESIDENT_INHERITED, in->inherited.bytes);
    if (in->live.usable_bytes >= in->live.bytes) set_part(out, HF_RESIDENT_ROUNDING, rounding_bytes);
    if (in->header_bytes > 0) set_part(out, HF_RESIDENT_METADATA, sampled.header_bytes);
    return sampled;
}

static void set_noise(hf_resident_part *part, double below_bytes, double above_bytes) {
    part->below_square = pow(fmax(0, below_bytes), 2);
    part->above_square = pow(fmax(0, above_bytes), 2);
}

/* Moves the sampled parts in proportion, so that they come to `total_bytes`. Their intervals stay where they were. */
static void settle_samples(hf_resident *out, const blocks *sampled, double total_bytes, hf_resident_kind remainder) {
    static const hf_resident_kind KINDS[] = {HF_RESIDENT_LIVE, HF_RESIDENT_ROUNDING, HF_RESIDENT_INHERITED,
                                             HF_RESIDENT_METADATA};
    const double shift_bytes = total_bytes - sampled->bytes;
    const double below_bytes = sampled->below_bytes + shift_bytes, above_bytes = sampled->above_bytes - shift_bytes;
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        hf_resident_part *part = &out->parts[KINDS[i]];
        const double own_bytes = KINDS[i] == HF_RESIDENT_METADATA ? sampled->header_bytes : part->bytes;
        const double share = sampled->bytes > 0 ? own_bytes / sampled->bytes : KINDS[i] == HF_RESIDENT_LIVE;
        part->bytes += share * shift_bytes;
        set_noise(part, share * below_bytes, share * above_bytes);
    }
    set_noise(&out->parts[remainder], above_bytes, below_bytes);
}

/* Returns the bytes in use now: those that the allocator counted, carried forward by what the samples saw since. */
static double place_statistics(hf_resident *out, const hf_resident_input *in, const blocks *sampled) {
    const hf_allocator_statistics *told = &in->statistics;
    const double scale = sampled->requested_bytes > 0 ? sampled->bytes / sampled->requested_bytes : 1;
    const double drift_bytes = (sampled->requested_bytes - told->live_bytes) * scale;
    const double notable_bytes = fmax(STALE_DRIFT_SHARE * in->anonymous_bytes, sampled->above_bytes);
    out->stale = fabs(drift_bytes) > notable_bytes || told->age_s > in->max_age_s;
    out->fresh = !out->stale;
    out->statistics_age_s = told->age_s;
    set_part(out, HF_RESIDENT_HOLES, told->hole_bytes);
    set_part(out, HF_RESIDENT_UNRETURNED, told->unreturned_bytes);
    set_part(out, HF_RESIDENT_OTHER_FREE, told->other_free_bytes);
    set_part(out, HF_RESIDENT_METADATA, told->metadata_bytes + sampled->header_bytes);
    /* What was freed since may be in any of these, and what was allocated may have come from any. */
    static const hf_resident_kind KINDS[] = {HF_RESIDENT_HOLES, HF_RESIDENT_UNRETURNED, HF_RESIDENT_OTHER_FREE};
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        out->parts[KINDS[i]].below_bytes = fmax(0, drift_bytes);
        out->parts[KINDS[i]].above_bytes = fmax(0, -drift_bytes);
    }
    out->parts[HF_RESIDENT_OTHER_ANONYMOUS].below_bytes = fmax(0, -drift_bytes);
    return fmax(0, told->used_bytes + drift_bytes);
}

static double counted_bytes(const hf_resident *out) {
    double bytes = 0;
    for (int kind = 0; kind < HF_RESIDENT_FILE_BACKED; kind++) bytes += out->parts[kind].bytes;
    return bytes;
}

/* Takes up to `most_bytes` of the excess off a part. */
static double cut(hf_resident *out, hf_resident_kind kind, double *excess_bytes, double most_bytes) {
    hf_resident_part *part = &out->parts[kind];
    const double bytes = fmin(*excess_bytes, fmin(part->bytes, most_bytes));
    part->bytes -= bytes;
    part->above_bytes += bytes;
    part->below_bytes -= bytes;
    *excess_bytes -= bytes;
    return bytes;
}

/* More was counted than is resident, and nothing tells which pages are missing. Allocators count tables that they
 * have barely touched, and give back free pages without counting it, so those are blamed if they alone can explain it,
 * and otherwise large blocks first. */
static void drop_excess(hf_resident *out, const hf_resident_input *in, double excess_bytes) {
    hf_resident_part *parts = out->parts;
    for (int kind = 0; kind < HF_RESIDENT_FILE_BACKED; kind++) {
        const bool is_sampled = kind <= HF_RESIDENT_INHERITED;
        parts[kind].below_bytes += is_sampled ? fmin(excess_bytes, in->pageful_bytes) : excess_bytes;
    }
    parts[HF_RESIDENT_OTHER_ANONYMOUS].above_bytes += excess_bytes;
    const double table_bytes = in->has_statistics ? in->statistics.metadata_bytes : 0;
    const double loose_bytes = table_bytes + parts[HF_RESIDENT_UNRETURNED].bytes + parts[HF_RESIDENT_OTHER_FREE].bytes +
                               (out->stale ? parts[HF_RESIDENT_HOLES].below_bytes : 0);
    if (excess_bytes > loose_bytes && in->pageful_bytes > 0) {
        const double rounding_share = parts[HF_RESIDENT_ROUNDING].bytes / in->live.bytes;
        const double live_bytes = fmin(in->pageful_bytes, excess_bytes / (1 + rounding_share));
        out->untouched_bytes = cut(out, HF_RESIDENT_LIVE, &excess_bytes, live_bytes);
        cut(out, HF_RESIDENT_ROUNDING, &excess_bytes, live_bytes * rounding_share);
    }
    if (excess_bytes > table_bytes) cut(out, HF_RESIDENT_UNRETURNED, &excess_bytes, INFINITY);
    cut(out, HF_RESIDENT_METADATA, &excess_bytes, table_bytes);
    static const hf_resident_kind ORDER[] = {HF_RESIDENT_UNRETURNED,   HF_RESIDENT_OTHER_FREE, HF_RESIDENT_HOLES,
                                             HF_RESIDENT_OTHER_BLOCKS, HF_RESIDENT_INHERITED,  HF_RESIDENT_METADATA,
                                             HF_RESIDENT_ROUNDING};
    for (size_t i = 0; i < sizeof ORDER / sizeof *ORDER; i++) cut(out, ORDER[i], &excess_bytes, INFINITY);
    out->untouched_bytes += cut(out, HF_RESIDENT_LIVE, &excess_bytes, INFINITY);
}

hf_resident hf_resident_explain(const hf_resident_input *in) {
    hf_resident out = {.instances = 1, .rss_bytes = in->rss_bytes};
    const double anonymous_bytes = fmin(in->anonymous_bytes, in->rss_bytes);
    const blocks sampled = place_samples(&out, in);
    if (in->has_statistics) {
        const double used_bytes = place_statistics(&out, in, &sampled), gap_bytes = used_bytes - sampled.bytes;
        const bool agrees =
            gap_bytes >= -AGREEMENT * sampled.below_bytes && gap_bytes <= AGREEMENT * sampled.above_bytes;
        settle_samples(&out, &sampled, agrees ? used_bytes : sampled.bytes, HF_RESIDENT_OTHER_BLOCKS);
        set_part(&out, HF_RESIDENT_OTHER_BLOCKS, agrees ? 0 : fmax(0, gap_bytes));
    } else {
        /* An estimate that is too high by chance is no sign of untouched memory. */
        const double chance_bytes = fmin(fmax(0, sampled.bytes - anonymous_bytes), AGREEMENT * sampled.below_bytes);
        settle_samples(&out, &sampled, fmax(0, sampled.bytes - chance_bytes), HF_RESIDENT_OTHER_ANONYMOUS);
    }
    if (counted_bytes(&out) > anonymous_bytes + 1) drop_excess(&out, in, counted_bytes(&out) - anonymous_bytes);
    set_part(&out, HF_RESIDENT_FILE_BACKED, in->rss_bytes - anonymous_bytes);
    set_part(&out, HF_RESIDENT_OTHER_ANONYMOUS, fmax(0, anonymous_bytes - counted_bytes(&out)));
    for (hf_resident_part *part = out.parts; part < out.parts + HF_RESIDENT_PART_COUNT; part++) {
        const double room_bytes = fmax(0, anonymous_bytes - part->bytes);
        set_noise(part, fmin(sqrt(part->below_square), part->bytes), fmin(sqrt(part->above_square), room_bytes));
        part->below_bytes = fmax(0, fmin(part->below_bytes, part->bytes - sqrt(part->below_square)));
        part->above_bytes = part->instances ? fmin(part->above_bytes, room_bytes - sqrt(part->above_square)) : 0;
    }
    return out;
}

void hf_resident_add(hf_resident *sum, const hf_resident *more) {
    sum->instances += more->instances;
    sum->rss_bytes += more->rss_bytes;
    for (int kind = 0; kind < HF_RESIDENT_PART_COUNT; kind++) {
        hf_resident_part *part = &sum->parts[kind];
        const hf_resident_part *other = &more->parts[kind];
        part->instances += other->instances;
        part->bytes += other->bytes;
        part->below_square += other->below_square;
        part->above_square += other->above_square;
        part->below_bytes += other->below_bytes;
        part->above_bytes += other->above_bytes;
    }
    hf_tally_add(&sum->live, &more->live);
    sum->untouched_bytes += more->untouched_bytes;
    sum->fresh += more->fresh;
    sum->stale += more->stale;
    sum->statistics_age_s = fmax(sum->statistics_age_s, more->statistics_age_s);
}

hf_interval hf_resident_bounds(const hf_resident *resident, hf_resident_kind kind) {
    const hf_resident_part *part = &resident->parts[kind];
    return (hf_interval){fmax(0, part->bytes - part->below_bytes - sqrt(part->below_square)),
                         part->bytes + part->above_bytes + sqrt(part->above_square)};
}
