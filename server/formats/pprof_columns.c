#include "formats/pprof_columns.h"

#include "formats/sites.h"

/* In lower case, with underscores for hyphens. The first name that a file has gives the metric. */
static const struct {
    const char *name;
    hf_metric metric;
    bool is_vague; /* It may stand for the same metric of allocations. */
} NAMES[] = {
    {"alloc_space", HF_ALLOC_BYTES, false},
    {"alloc_bytes", HF_ALLOC_BYTES, false},
    {"alloc_size", HF_ALLOC_BYTES, false},
    {"allocated_space", HF_ALLOC_BYTES, false},
    {"alloc_objects", HF_ALLOC_OBJECTS, false},
    {"alloc_samples", HF_ALLOC_OBJECTS, false},
    {"allocated_objects", HF_ALLOC_OBJECTS, false},
    {"allocations", HF_ALLOC_OBJECTS, false},
    {"inuse_space", HF_LIVE_BYTES, false},
    {"inuse_bytes", HF_LIVE_BYTES, false},
    {"live_bytes", HF_LIVE_BYTES, false},
    {"heap_space", HF_LIVE_BYTES, false},
    {"heap_live_size", HF_LIVE_BYTES, false},
    {"inuse_objects", HF_LIVE_OBJECTS, false},
    {"live_objects", HF_LIVE_OBJECTS, false},
    {"heap_live_samples", HF_LIVE_OBJECTS, false},
    {"peak_space", HF_PEAK_BYTES, false},
    {"peak_bytes", HF_PEAK_BYTES, false},
    {"space", HF_LIVE_BYTES, true},
    {"objects", HF_LIVE_OBJECTS, true},
};

static bool is_named(const char *given, const char *name) {
    for (; *name; given++, name++)
        if ((*given == '-' ? '_' : g_ascii_tolower(*given)) != *name) return false;
    return !*given;
}

/* Zero for a unit that is not of memory. */
static double bytes_per(const char *unit) {
    static const char *const UNITS[][3] = {
        {"bytes", "byte", "b"}, {"kilobytes", "kilobyte", "kb"}, {"megabytes", "megabyte", "mb"}};
    for (size_t power = 0; power < G_N_ELEMENTS(UNITS); power++)
        for (size_t i = 0; i < G_N_ELEMENTS(*UNITS); i++)
            if (is_named(unit, UNITS[power][i])) return 1 << 10 * power;
    return 0;
}

/* tcmalloc's profile of allocations differs from that of its heap only in its duration and its default type. */
static bool vague_is_allocated(const hf_pprof_file *file, const hf_reading *reading) {
    if (reading->has_metric) return reading->metric == HF_ALLOC_BYTES || reading->metric == HF_ALLOC_OBJECTS;
    return file->duration_ns > 0 && is_named(hf_pprof_text(file, file->default_type), "objects");
}

static hf_status refuse(const hf_pprof_file *file, hf_error *error) {
    g_autoptr(GString) types = g_string_new(NULL);
    bool is_cpu = false;
    for (size_t i = 0; i < MIN(file->type_count, 4); i++) {
        const char *type = hf_pprof_text(file, file->types[i].type);
        g_string_append_printf(types, "%s%.32s/%.16s", i ? ", " : "", type, hf_pprof_text(file, file->types[i].unit));
        is_cpu |= is_named(type, "cpu") || is_named(type, "cpu_time");
    }
    return hf_fail(error, HF_ERR_MISMATCH,
                   "it is %snot a heap profile: its sample types are %s, and none is like alloc_space or inuse_space",
                   is_cpu ? "a CPU profile, " : "", types->str);
}

hf_status hf_pprof_find_columns(hf_pprof_columns *out, const hf_pprof_file *file, const hf_reading *reading,
                                hf_error *error) {
    *out = (hf_pprof_columns){0};
    for (size_t n = 0; n < G_N_ELEMENTS(NAMES); n++) {
        hf_metric metric = NAMES[n].metric;
        if (NAMES[n].is_vague && vague_is_allocated(file, reading))
            metric = metric == HF_LIVE_BYTES ? HF_ALLOC_BYTES : HF_ALLOC_OBJECTS;
        for (size_t i = 0; i < file->type_count && !(out->metrics & HF_HAS(metric)); i++) {
            const char *unit = hf_pprof_text(file, file->types[i].unit);
            const double scale = hf_metric_is_objects(metric) || !*unit ? 1 : bytes_per(unit);
            if (scale == 0 || !is_named(hf_pprof_text(file, file->types[i].type), NAMES[n].name)) continue;
            out->metrics |= HF_HAS(metric);
            out->index[metric] = i;
            out->scale[metric] = scale;
        }
    }
    return out->metrics ? HF_OK : refuse(file, error);
}

uint64_t hf_pprof_sample_bytes(const hf_pprof_file *file) {
    const double bytes = (double)file->period * bytes_per(hf_pprof_text(file, file->period_type.unit));
    return bytes >= 1 && bytes < 0x1p62 ? (uint64_t)bytes : 0;
}
