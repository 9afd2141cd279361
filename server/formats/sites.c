#include "formats/sites.h"

#include <math.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/units.h"
#include "formats/site_table.h"
#include "summary/size_class.h"

/* The wire's own bounds. */
static const double MAX_TOTAL = 0x1p60, MAX_VARIANCE = 0x1p100;
static const uint64_t MAX_DURATION_NS = UINT64_C(100) * 365 * 86400 * HF_NS_PER_S;

static double chance_of(double bytes, double objects, uint64_t sample_bytes) {
    return -expm1(-bytes / objects / (double)sample_bytes);
}

hf_tally hf_tally_scaled(double bytes, double objects, uint64_t sample_bytes) {
    if (sample_bytes <= 1 || bytes <= 0) return hf_tally_exact(bytes, objects);
    /* Without a count the blocks' size is unknown, and small ones give the widest interval. */
    const double gap = (double)sample_bytes;
    if (objects <= 0) return (hf_tally){.bytes = bytes, .bytes_variance = bytes * gap, .samples = ceil(bytes / gap)};
    const double chance = chance_of(bytes, objects, sample_bytes), variance = objects * (1 - chance) / chance;
    return (hf_tally){.bytes = bytes,
                      .objects = objects,
                      .bytes_variance = variance * pow(bytes / objects, 2),
                      .objects_variance = variance,
                      .samples = fmax(1, rint(objects * chance))};
}

hf_tally hf_tally_unsampled(double bytes, double count, uint64_t sample_bytes) {
    if (sample_bytes <= 1 || bytes <= 0 || count <= 0) return hf_tally_exact(bytes, count);
    const double chance = chance_of(bytes, count, sample_bytes);
    return hf_tally_scaled(rint(bytes / chance), count / chance, sample_bytes);
}

static bool has_room(const hf_tally *total, const hf_tally *part) {
    return total->bytes + part->bytes <= MAX_TOTAL && total->objects + part->objects <= MAX_TOTAL &&
           total->bytes_variance + part->bytes_variance <= MAX_VARIANCE &&
           total->objects_variance + part->objects_variance <= MAX_VARIANCE;
}

static void add_size(hf_site_table *table, uint64_t size_bytes, uint64_t weight_bytes) {
    if (!weight_bytes || size_bytes > INT64_MAX) return;
    hf_sketch_add(&table->sizes, size_bytes, weight_bytes);
    if (size_bytes >= HF_LARGE_OBJECT_BYTES) hf_sketch_add(&table->large_sizes, size_bytes, weight_bytes);
}

/* One stack may come with any number of sizes, and the rows must stay bounded too. */
static hf_tally *row_of(hf_profile *profile, const hf_record *record) {
    const unsigned size_class = record->has_size ? hf_size_class_of(record->size_bytes) : HF_SIZE_CLASS_UNKNOWN;
    const bool fits = profile->count < HF_MAX_IMPORT_STACKS || hf_profile_peek(profile, record->stack, size_class);
    return hf_profile_at(profile, record->stack, fits ? size_class : HF_SIZE_CLASS_UNKNOWN);
}

hf_status hf_reading_add(hf_reading *reading, const hf_record *record, hf_error *error) {
    hf_site_table *table = reading->sites;
    hf_push *push = &reading->push;
    const hf_tally *const parts[] = {&record->allocated, &record->live, &record->peak};
    hf_profile *const profiles[] = {&push->allocated, &push->live, &push->peak};
    double samples = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i]->bytes < 0 || parts[i]->objects < 0)
            return hf_fail(error, HF_ERR_MALFORMED, "a value is negative");
        if (!has_room(&table->totals[i], parts[i]))
            return hf_fail(error, HF_ERR_MALFORMED, "a value is too large to be of a heap: totals end at 2^60");
        if (hf_tally_is_empty(parts[i])) continue;
        hf_tally_add(&table->totals[i], parts[i]);
        hf_tally_add(row_of(profiles[i], record), parts[i]);
        samples = fmax(samples, fmax(1, parts[i]->samples));
    }
    reading->records++;
    if (record->has_size && !record->size_is_mean)
        add_size(table, record->size_bytes, (uint64_t)record->allocated.bytes);
    const uint32_t flags = hf_site_table_flags(table, record->stack);
    if (flags & HF_STACK_TRUNCATED) push->loss.truncated_stacks += (uint64_t)samples;
    if (flags & HF_STACK_OVERFLOW) push->loss.overflow_samples += (uint64_t)samples;
    return HF_OK;
}

static uint64_t mix(uint64_t digest, uint64_t number) {
    const uint64_t little = GUINT64_TO_LE(number);
    return XXH3_64bits_withSeed(&little, sizeof little, digest);
}

static uint64_t mix_tally(uint64_t digest, const hf_tally *tally) {
    return mix(mix(digest, (uint64_t)llrint(tally->bytes)), (uint64_t)llrint(tally->objects));
}

/* A sum, so that the order of records does not matter. */
static uint64_t mix_profile(uint64_t digest, const hf_profile *profile) {
    uint64_t sum = 0;
    for (size_t i = 0; i < profile->count; i++)
        sum += mix_tally(mix(profile->rows[i].stack, profile->rows[i].size_class), &profile->rows[i].tally);
    return mix(digest, sum);
}

static uint64_t digest_of(const hf_reading *reading, const hf_source *source) {
    const hf_push *push = &reading->push;
    uint64_t digest = mix(mix(mix(reading->digest, source->metrics), source->duration_ns), source->end_unix_ns);
    digest = mix_profile(mix_profile(mix_profile(digest, &push->allocated), &push->live), &push->peak);
    for (const hf_snapshots *list = push->snapshots; list < push->snapshots + HF_SNAPSHOT_LIST_COUNT; list++)
        for (size_t i = 0; i < list->count; i++)
            digest =
                mix_tally(mix(mix(digest, list->items[i].age_ns), list->items[i].traffic_bytes), &list->items[i].live);
    return digest;
}

static void summarize(hf_reading *reading, unsigned metrics) {
    const hf_tally *totals = reading->sites->totals;
    static const char *const WORDS[] = {"allocated", "live", "at the peak"};
    static const hf_metric BYTES[] = {HF_ALLOC_BYTES, HF_LIVE_BYTES, HF_PEAK_BYTES};
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%zu stack%s", reading->push.stack_count, reading->push.stack_count == 1 ? "" : "s");
    for (size_t i = 0; i < G_N_ELEMENTS(BYTES); i++) {
        if (metrics & HF_HAS(BYTES[i]))
            g_string_append_printf(text, ", %s %s", hf_format_bytes(totals[i].bytes).text, WORDS[i]);
        else if (metrics & HF_HAS(BYTES[i] + 1))
            g_string_append_printf(text, ", %s objects %s", hf_format_count(totals[i].objects).text, WORDS[i]);
    }
    const hf_unscaled *unscaled = &reading->unscaled;
    if (unscaled->live_bytes > 0 && unscaled->live_bytes < totals[1].bytes)
        g_string_append_printf(text, " (scaled up from %s sampled)", hf_format_bytes(unscaled->live_bytes).text);
    g_strlcpy(reading->summary, text->str, sizeof reading->summary);
}

static int largest_first(const void *left, const void *right) {
    const double a = ((const hf_row *)left)->tally.bytes, b = ((const hf_row *)right)->tally.bytes;
    return (a < b) - (a > b);
}

/* A peak replaces the one before it, so it cannot be sent in parts. */
static void fit_peak(hf_reading *reading) {
    hf_profile *peak = &reading->push.peak, kept = {0};
    if (peak->count <= HF_MAX_PUSH_ROWS) return;
    qsort(peak->rows, peak->count, sizeof *peak->rows, largest_first);
    const uint64_t other = hf_site_table_other(reading->sites);
    for (size_t i = 0; i < peak->count; i++) {
        const hf_row *row = &peak->rows[i];
        const bool fits = i + 1 < HF_MAX_PUSH_ROWS;
        hf_tally_add(hf_profile_at(&kept, fits ? row->stack : other, fits ? row->size_class : HF_SIZE_CLASS_UNKNOWN),
                     &row->tally);
        reading->push.loss.overflow_samples += !fits;
    }
    hf_profile_fini(peak);
    *peak = kept;
}

static hf_sketch_list list_of(hf_sketch *sketch) {
    return (hf_sketch_list){sketch->items, sketch->count, hf_sketch_floor(sketch)};
}

void hf_reading_finish(hf_reading *reading, const hf_source *source) {
    hf_site_table *table = reading->sites;
    hf_push *push = &reading->push;
    reading->digest = digest_of(reading, source);
    fit_peak(reading);
    push->stacks = (const hf_stack *)table->stacks->data;
    push->stack_count = table->stacks->len;
    push->sizes = list_of(&table->sizes);
    push->large_sizes = list_of(&table->large_sizes);
    push->has_peak = source->metrics & HF_HAS(HF_PEAK_BYTES);
    push->end_age_ns = MIN(source->duration_ns, MAX_DURATION_NS);
    push->identity.lacks = (~source->metrics & HF_LACKS_ALL) | (source->is_whole_run ? 0 : HF_LACKS_WHOLE_RUN);
    push->identity.sample_bytes = CLAMP(source->sample_bytes, 1, INT64_MAX);
    if (source->allocator) push->identity.allocator = source->allocator;
    if (source->end_unix_ns > (int64_t)push->end_age_ns)
        push->identity.start_unix_ns = source->end_unix_ns - (int64_t)push->end_age_ns;
    if (!*reading->summary) summarize(reading, source->metrics);
}
