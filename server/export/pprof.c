#include "export/writers.h"

#include <math.h>
#include <zlib.h>

#include "base/clock.h"
#include "export/numbers.h"
#include "export/pprof_tables.h"
#include "present/text.h"
#include "summary/size_class.h"

/* With Go's names and in its order, where it has them. */
static const struct {
    hf_measure measure;
    const char *name;
} TYPES[HF_MEASURE_COUNT] = {{HF_MEASURE_ALLOC_OBJECTS, "alloc_objects"}, {HF_MEASURE_ALLOC_BYTES, "alloc_space"},
                             {HF_MEASURE_LIVE_OBJECTS, "inuse_objects"},  {HF_MEASURE_LIVE_BYTES, "inuse_space"},
                             {HF_MEASURE_PEAK_BYTES, "peak_space"},       {HF_MEASURE_USABLE_BYTES, "usable_space"}};

typedef struct {
    hf_measure measure;
    double scale;
    double carries[HF_SIDE_COUNT];
} column;

typedef struct {
    const hf_samples *samples;
    hf_pprof_tables *tables;
    column columns[HF_MEASURE_COUNT];
    size_t column_count;
    const hf_site *site; /* Whose locations `ids` has. */
    GArray *ids;
} writer;

/* Values are whole, and a comparison's may be a small fraction for each unit of work. So it counts in thousandths, or
 * less, until the larger side's total has four digits. pprof prints such a unit after each figure: "2500/1000". */
static const char *choose_unit(column *c, const hf_samples *samples) {
    static const char *const UNITS[][2] = {
        {"bytes", "count"}, {"B/1000", "/1000"}, {"B/1e6", "/1e6"}, {"B/1e9", "/1e9"}};
    double totals[2] = {0};
    for (guint i = 0; samples->is_comparison && i < samples->items->len; i++) {
        const hf_sample *sample = samples->items->pdata[i];
        totals[sample->is_base] += sample->values[c->measure];
    }
    const double total = fmax(totals[0], totals[1]);
    size_t power = 0;
    for (c->scale = 1; total > 0 && total * c->scale < 1000 && power + 1 < G_N_ELEMENTS(UNITS); power++)
        c->scale *= 1000;
    return UNITS[power][hf_measure_amount(c->measure) == HF_AMOUNT_OBJECTS];
}

static Pprof__ValueType value_type(writer *w, const char *name, const char *unit) {
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = hf_pprof_tables_text(w->tables, name);
    type.unit = hf_pprof_tables_text(w->tables, unit);
    return type;
}

static void put_heading(writer *w) {
    const hf_samples *samples = w->samples;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    Pprof__ValueType types[HF_MEASURE_COUNT], *pointers[HF_MEASURE_COUNT], period = value_type(w, "space", "bytes");
    for (size_t t = 0; t < G_N_ELEMENTS(TYPES); t++) {
        if (!(samples->measures & hf_measure_bit(TYPES[t].measure))) continue;
        const size_t i = w->column_count++;
        w->columns[i].measure = TYPES[t].measure;
        types[i] = value_type(w, TYPES[t].name, choose_unit(&w->columns[i], samples));
        pointers[i] = &types[i];
        if (TYPES[t].measure == samples->chosen) part.default_sample_type = types[i].type;
    }
    g_autofree int64_t *comments = g_new(int64_t, samples->notes->len);
    for (guint i = 0; i < samples->notes->len; i++)
        comments[i] = hf_pprof_tables_text(
            w->tables, hf_query_own(samples->query, hf_text_printable(samples->notes->pdata[i]), g_free));
    part.n_comment = samples->notes->len;
    part.comment = comments;
    part.n_sample_type = w->column_count;
    part.sample_type = pointers;
    part.period_type = &period;
    part.period = (int64_t)samples->sample_bytes;
    part.time_nanos = samples->span.from_ms * HF_NS_PER_MS;
    /* A comparison's values are rates already. */
    if (!samples->is_comparison) part.duration_nanos = (samples->span.to_ms - samples->span.from_ms) * HF_NS_PER_MS;
    hf_pprof_tables_put(w->tables, &part);
}

/* The mean within its class, and where only bytes are known, the class's largest. */
static int64_t block_bytes(const hf_sample *sample) {
    const double *values = sample->values;
    const double objects = values[HF_MEASURE_ALLOC_OBJECTS] + values[HF_MEASURE_LIVE_OBJECTS];
    const double bytes = values[HF_MEASURE_ALLOC_BYTES] + values[HF_MEASURE_LIVE_BYTES];
    const double least = (double)hf_size_class_min(sample->size_class);
    const double most = (double)hf_size_class_max(sample->size_class);
    return hf_round_carrying(objects > 0 ? CLAMP(bytes / objects, least, most) : most, &(double){0});
}

static Pprof__Label text_label(writer *w, const char *name, const char *value) {
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key = hf_pprof_tables_text(w->tables, name);
    label.str = hf_pprof_tables_text(w->tables, value);
    return label;
}

static size_t list_labels(Pprof__Label out[HF_MAX_ROW_LABELS + 1], writer *w, const hf_sample *sample) {
    size_t count = 0;
    for (; count < sample->site->label_count; count++)
        out[count] = text_label(w, sample->site->labels[count].name, sample->site->labels[count].value);
    if (sample->is_base) {
        out[count++] = text_label(w, "pprof::base", "true");
    } else if (sample->size_class != HF_SIZE_CLASS_UNKNOWN) {
        out[count] = text_label(w, "bytes", "");
        out[count].num_unit = out[count].key;
        out[count++].num = block_bytes(sample);
    }
    return count;
}

static void put_sample(writer *w, const hf_sample *sample) {
    int64_t values[HF_MEASURE_COUNT];
    bool is_empty = true;
    for (size_t i = 0; i < w->column_count; i++) {
        column *c = &w->columns[i];
        values[i] = hf_round_carrying(sample->values[c->measure] * c->scale, &c->carries[sample->is_base]);
        if (sample->is_base) values[i] = -values[i];
        is_empty &= !values[i];
    }
    if (is_empty) return;
    if (sample->site != w->site) hf_pprof_tables_locate(w->ids, w->tables, w->site = sample->site);
    Pprof__Label labels[HF_MAX_ROW_LABELS + 1], *pointers[HF_MAX_ROW_LABELS + 1];
    Pprof__Sample message = PPROF__SAMPLE__INIT;
    message.n_label = list_labels(labels, w, sample);
    for (size_t i = 0; i < message.n_label; i++) pointers[i] = &labels[i];
    message.label = pointers;
    message.n_location_id = w->ids->len;
    message.location_id = (uint64_t *)w->ids->data;
    message.n_value = w->column_count;
    message.value = values;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_sample = 1;
    part.sample = &(Pprof__Sample *){&message};
    hf_pprof_tables_put(w->tables, &part);
}

/* With each function's samples in a run, rounding moves its own figure by less than 1. */
static int by_function(const void *left, const void *right) {
    const hf_sample *a = *(const hf_sample *const *)left, *b = *(const hf_sample *const *)right;
    const uint32_t x = a->site->frames[0]->function, y = b->site->frames[0]->function;
    return x != y ? (x > y) - (x < y) : (a->stack > b->stack) - (a->stack < b->stack);
}

static hf_status gzip(GString *out, const GString *plain, hf_error *error) {
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (Bytef *)plain->str, .avail_in = (uInt)plain->len};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return hf_fail(error, HF_ERR_NOMEM, "there is no memory to compress the file");
    const size_t start = out->len;
    stream.avail_out = (uInt)deflateBound(&stream, plain->len);
    stream.next_out = (Bytef *)g_string_set_size(out, start + stream.avail_out)->str + start;
    deflate(&stream, Z_FINISH);
    g_string_truncate(out, start + stream.total_out);
    deflateEnd(&stream);
    return HF_OK;
}

hf_status hf_export_pprof(GString *out, const hf_samples *samples, hf_error *error) {
    g_autoptr(GString) plain = g_string_new(NULL);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
    writer w = {samples, hf_pprof_tables_new(plain), .ids = ids};
    put_heading(&w);
    g_ptr_array_sort(samples->items, by_function);
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < samples->items->len; i++) {
        put_sample(&w, samples->items->pdata[i]);
        status = hf_export_check(samples->query, plain->len, error);
    }
    hf_pprof_tables_end(w.tables);
    return status ? status : gzip(out, plain, error);
}
