#include "formats/pprof_reader.h"

#include <inttypes.h>

#include "base/clock.h"
#include "formats/pprof_columns.h"
#include "formats/pprof_stacks.h"

/* Some writers give microseconds, or the time since boot. */
static const int64_t EARLIEST_UNIX_NS = INT64_C(946684800) * HF_NS_PER_S;

typedef struct {
    hf_pprof_facts *facts;
    hf_reading *reading;
    hf_pprof_file file;
    hf_pprof_columns columns;
    uint64_t sample_count;
} loader;

static double value_of(const loader *l, const Pprof__Sample *sample, hf_metric metric) {
    if (!(l->columns.metrics & HF_HAS(metric))) return 0;
    return (double)sample->value[l->columns.index[metric]] * l->columns.scale[metric];
}

static hf_tally tally_of(uint64_t *first_negative, const loader *l, double bytes, double objects) {
    if (bytes >= 0 && objects >= 0) return hf_tally_scaled(bytes, objects, l->facts->source.sample_bytes);
    if (!*first_negative) *first_negative = l->sample_count;
    return (hf_tally){0};
}

static hf_status add_sample(void *context, const Pprof__Sample *sample, hf_error *error) {
    loader *l = context;
    hf_pprof_facts *facts = l->facts;
    l->sample_count++;
    if (sample->n_value != l->file.type_count)
        return hf_fail(error, HF_ERR_MALFORMED, "it has %zu values for %zu sample types", sample->n_value,
                       l->file.type_count);
    hf_record record = {
        .size_is_mean = facts->is_own,
        .allocated = tally_of(&facts->negative_allocated, l, value_of(l, sample, HF_ALLOC_BYTES),
                              value_of(l, sample, HF_ALLOC_OBJECTS)),
        .live = tally_of(&facts->negative_live, l, value_of(l, sample, HF_LIVE_BYTES),
                         value_of(l, sample, HF_LIVE_OBJECTS)),
        .peak = tally_of(&facts->negative_live, l, value_of(l, sample, HF_PEAK_BYTES), 0),
    };
    facts->holds_older_blocks |= record.live.bytes > record.allocated.bytes;
    const hf_status status = hf_pprof_place_sample(&record, l->reading, &l->file, sample, error);
    return status ? status : hf_reading_add(l->reading, &record, error);
}

static bool is_from_go(const hf_pprof_file *file) {
    for (guint i = 0; i < file->functions->len; i++)
        if (g_str_has_suffix(hf_pprof_text(file, g_array_index(file->functions, hf_pprof_function, i).file), ".go"))
            return true;
    return false;
}

static void describe(hf_pprof_facts *out, const hf_pprof_file *file, unsigned metrics) {
    *out = (hf_pprof_facts){.source = {.metrics = metrics,
                                       .sample_bytes = hf_pprof_sample_bytes(file),
                                       .duration_ns = (uint64_t)MAX(file->duration_ns, 0)},
                            .is_own = hf_pprof_is_own(file)};
    out->is_from_go = !out->is_own && is_from_go(file);
    /* A difference of two of Go's profiles has the time of the later one. */
    const int64_t to_end_ns = out->is_from_go ? 0 : (int64_t)out->source.duration_ns;
    if (file->time_ns >= EARLIEST_UNIX_NS && to_end_ns <= INT64_MAX - file->time_ns)
        out->source.end_unix_ns = file->time_ns + to_end_ns;
    const hf_pprof_mapping *executable = hf_pprof_find(file->mappings, file->main_mapping_id);
    if (executable) g_strlcpy(out->build_id, hf_pprof_text(file, executable->build_id), sizeof out->build_id);
}

hf_status hf_pprof_load(hf_pprof_facts *out, hf_reading *reading, hf_input *input, hf_error *error) {
    loader l = {.facts = out, .reading = reading};
    hf_status status = hf_pprof_file_read(&l.file, input, error);
    if (!status) status = hf_pprof_find_columns(&l.columns, &l.file, reading, error);
    if (!status) describe(out, &l.file, l.columns.metrics);
    if (!status) status = hf_pprof_each_sample(&l.file, add_sample, &l, error);
    hf_pprof_file_fini(&l.file);
    return status;
}

void hf_pprof_drop_live(hf_pprof_facts *facts, hf_reading *reading) {
    hf_profile_clear(&reading->push.live);
    hf_profile_clear(&reading->push.peak);
    facts->source.metrics &= HF_HAS_ALLOCATED;
}

/* Go's /debug/pprof/heap?seconds=N subtracts all four columns, while other writers of deltas leave the live ones as
 * levels. A level that has no block from before the span is not to be expected of a Go program. */
static bool live_is_change(const hf_pprof_facts *facts) {
    return facts->negative_live || (facts->is_from_go && facts->source.duration_ns && !facts->holds_older_blocks &&
                                    facts->source.metrics & HF_HAS_LIVE);
}

static hf_status read_pprof(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    (void)complaints;
    hf_pprof_facts facts;
    const hf_status status = hf_pprof_load(&facts, out, input, error);
    if (status) return status;
    const bool has_allocated = facts.source.metrics & HF_HAS_ALLOCATED;
    const uint64_t negative = has_allocated ? facts.negative_allocated : facts.negative_live;
    if (negative)
        return hf_fail(error, HF_ERR_MISMATCH,
                       "sample %" PRIu64 " has a negative value, so this is one profile less another; import the two, "
                       "and compare them",
                       negative);
    const bool drops_live = has_allocated && live_is_change(&facts);
    if (drops_live) hf_pprof_drop_live(&facts, out);
    hf_reading_finish(out, &facts.source);
    if (drops_live) g_strlcat(out->summary, "; its in-use values are changes, and are left out", sizeof out->summary);
    return HF_OK;
}

const hf_reader hf_reader_pprof = {"pprof", hf_pprof_recognizes, read_pprof};
