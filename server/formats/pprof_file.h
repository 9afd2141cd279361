/* A pprof file, taken apart as it streams by. Its samples mostly come before the tables that they refer to, so they are
 * set aside, in a temporary file when they are many, and visited afterwards. */
#pragma once

#include "formats/reader.h"
#include "pprof.pb-c.h"

enum {
    HF_PPROF_MAX_RECORD_BYTES = 256 << 10, /* One sample or location. */
    HF_PPROF_MAX_TABLE_BYTES = 256 << 20,  /* Strings, mappings, locations and functions, as they are kept. */
    HF_PPROF_MAX_SAMPLE_TYPES = 64,
};

/* The tables' entries start with their ids. Texts are indices, for hf_pprof_text. */
typedef struct {
    uint64_t id, start, limit, file_offset;
    int64_t path, build_id;
} hf_pprof_mapping;

typedef struct {
    uint64_t id, mapping_id, address;
    uint32_t first_line, line_count;
    const hf_location *resolved; /* NULL at first; for the caller's use. */
} hf_pprof_location;

typedef struct {
    uint64_t function_id;
    uint32_t number;
} hf_pprof_line;

typedef struct {
    uint64_t id;
    int64_t name, system_name, file;
} hf_pprof_function;

typedef struct {
    int64_t type, unit;
} hf_pprof_type;

typedef struct {
    hf_pprof_type types[HF_PPROF_MAX_SAMPLE_TYPES], period_type;
    size_t type_count;
    int64_t time_ns, duration_ns, period, default_type;
    int64_t first_comment;
    uint64_t main_mapping_id;
    GArray *mappings, *locations, *lines, *functions;

    /* Private. */
    GByteArray *texts, *samples;
    GArray *text_starts;
    FILE *earlier_samples;
} hf_pprof_file;

/* Whether the first piece of a file looks like a Profile. */
bool hf_pprof_recognizes(const hf_input *input);

/* Reads the input to its end, and checks every index of a text but those in samples. Call hf_pprof_file_fini on failure
 * too. HF_ERR_MALFORMED, HF_ERR_LIMIT, HF_ERR_IO. */
hf_status hf_pprof_file_read(hf_pprof_file *out, hf_input *input, hf_error *error);
void hf_pprof_file_fini(hf_pprof_file *file);

/* Cut to a little over HF_MAX_SYMBOL_BYTES, and not known to be UTF-8. NULL if the table has no such entry. */
const char *hf_pprof_text(const hf_pprof_file *file, int64_t index);
/* The entry of `mappings`, `locations` or `functions` that has this id, or NULL. */
void *hf_pprof_find(GArray *table, uint64_t id);

/* In the file's order, once. A visitor's message is given the sample's place. */
typedef hf_status (*hf_pprof_sample_fn)(void *context, const Pprof__Sample *sample, hf_error *error);
hf_status hf_pprof_each_sample(hf_pprof_file *file, hf_pprof_sample_fn visit, void *context, hf_error *error);

/* Whether heapfleet exported it. */
static inline bool hf_pprof_is_own(const hf_pprof_file *file) {
    return g_str_has_prefix(hf_pprof_text(file, file->first_comment), "heapfleet");
}
