#include "formats/import.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/clock.h"
#include "formats/dhat.h"
#include "formats/folded.h"
#include "formats/gc_reader.h"
#include "formats/heaptrack.h"
#include "formats/jemalloc.h"
#include "formats/legacy.h"
#include "formats/massif_reader.h"
#include "formats/mistaken.h"
#include "formats/pprof_reader.h"
#include "formats/sites.h"
#include "wire/codec.h"

/* In the order in which they are asked to recognize a file: the loosest signatures come last. */
static const hf_reader *const READERS[] = {
    &hf_reader_pprof,    &hf_reader_openj9, &hf_reader_dhat, &hf_reader_massif, &hf_reader_heaptrack,
    &hf_reader_jemalloc, &hf_reader_legacy, &hf_reader_sgen, &hf_reader_folded,
};

static int by_name(const void *left, const void *right) {
    return strcmp(((const hf_label *)left)->name, ((const hf_label *)right)->name);
}

static hf_status add_label(hf_identity *identity, char *item, hf_error *error) {
    char *equals = strchr(item, '=');
    if (!equals) return hf_fail(error, HF_ERR_MALFORMED, "the label \"%.64s\" is not NAME=VALUE", item);
    if (identity->label_count == HF_MAX_LABELS)
        return hf_fail(error, HF_ERR_LIMIT, "there are more than %d labels", HF_MAX_LABELS);
    *equals = '\0';
    identity->labels[identity->label_count++] = (hf_label){g_strstrip(item), g_strstrip(equals + 1)};
    return HF_OK;
}

hf_status hf_import_identify(hf_identity *out, const char *service, const char *version, char *labels,
                             hf_error *error) {
    hf_push trial = {.identity = {.service = service,
                                  .version = version,
                                  .allocator = "",
                                  .warning = "",
                                  .sample_bytes = 1,
                                  .imported = true},
                     .first_sequence = 1,
                     .last_sequence = 1};
    hf_status status = HF_OK;
    for (char *item; !status && (item = strsep(&labels, ","));)
        if (*g_strstrip(item)) status = add_label(&trial.identity, item, error);
    if (status) return status;
    qsort(trial.identity.labels, trial.identity.label_count, sizeof(hf_label), by_name);

    g_autoptr(GByteArray) body = hf_push_encode(&trial);
    hf_push *decoded;
    if ((status = hf_push_decode(&decoded, body->data, body->len, error))) return status;
    hf_push_free(decoded);
    *out = trial.identity;
    return HF_OK;
}

void hf_import_derive_id(hf_identity *identity, const char *key) {
    g_autoptr(GString) text = g_string_new(NULL); /* No UTF-8 holds the byte 0xff. */
    g_string_printf(text, "%s\xff%s\xff%s", key, identity->service, identity->version);
    for (size_t i = 0; i < identity->label_count; i++)
        g_string_append_printf(text, "\xff%s=%s", identity->labels[i].name, identity->labels[i].value);
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(text->str, text->len));
    memcpy(identity->instance_id, hash.digest, HF_INSTANCE_ID_BYTES);
}

static char *list_formats(void) {
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", READERS[i]->name);
    return g_string_free(names, false);
}

hf_status hf_import_find_reader(const hf_reader **out, const char *name, hf_error *error) {
    static const char *const ALIASES[][2] = {{"collapsed", "folded"},  {"mono", "sgen"},    {"heap_v2", "jemalloc"},
                                             {"gperftools", "legacy"}, {"heapz", "legacy"}, {"legacy-heap", "legacy"}};
    for (size_t i = 0; i < G_N_ELEMENTS(ALIASES); i++)
        if (g_ascii_strcasecmp(ALIASES[i][0], name) == 0) name = ALIASES[i][1];
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++) {
        if (g_ascii_strcasecmp(READERS[i]->name, name) != 0) continue;
        *out = READERS[i];
        return HF_OK;
    }
    g_autofree char *names = list_formats();
    return hf_fail(error, HF_ERR_NOT_FOUND, "there is no format \"%.64s\"; there is: %s", name, names);
}

hf_status hf_import_set_metric(hf_import_options *options, const char *name, hf_error *error) {
    static const char *const OURS[] = {HF_METRIC_NAMES};
    static const struct {
        const char *name;
        hf_metric metric;
    } THEIRS[] = {{"alloc_space", HF_ALLOC_BYTES},
                  {"inuse_space", HF_LIVE_BYTES},
                  {"inuse_bytes", HF_LIVE_BYTES},
                  {"inuse_objects", HF_LIVE_OBJECTS}};
    for (size_t i = 0; i < G_N_ELEMENTS(THEIRS); i++)
        if (g_ascii_strcasecmp(THEIRS[i].name, name) == 0) name = OURS[THEIRS[i].metric];
    for (hf_metric metric = 0; metric < G_N_ELEMENTS(OURS); metric++) {
        if (g_ascii_strcasecmp(OURS[metric], name) != 0) continue;
        options->has_metric = true;
        options->metric = metric;
        return HF_OK;
    }
    return hf_fail(error, HF_ERR_MALFORMED, "the metric must be " HF_METRIC_LIST ", not \"%.64s\"", name);
}

hf_status hf_import_set_time(hf_import_options *options, int64_t time_ms, hf_error *error) {
    enum { CLOCK_SLACK_MS = 5 * 60 * 1000 };
    if (time_ms > hf_clock_unix_ms() + CLOCK_SLACK_MS)
        return hf_fail(error, HF_ERR_MALFORMED, "the file's time is in the future");
    options->time_ms = MAX(time_ms, 1);
    return HF_OK;
}

static const hf_reader *recognize(const hf_input *input) {
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++)
        if (READERS[i]->recognizes && READERS[i]->recognizes(input)) return READERS[i];
    return NULL;
}

/* Folded stacks may all be of one frame, and Mono's lines may lie anywhere among other output. */
static hf_status try_unmarked(hf_import *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    const bool is_folded = out->reading.has_metric;
    hf_complaints unheard = {0};
    out->reader = is_folded ? &hf_reader_folded : &hf_reader_sgen;
    hf_error why;
    const hf_status status = out->reader->read(&out->reading, input, is_folded ? &unheard : complaints, &why);
    if (!status && !unheard.count) return HF_OK;
    if (status && !unheard.count && (status != HF_ERR_NOT_FOUND || complaints->count))
        return hf_fail(error, status, "%s", why.message);
    g_autofree char *names = list_formats();
    return hf_fail(error, HF_ERR_NOT_FOUND,
                   "its format is none that can be imported (%s): none has its mark in the first %d KiB", names,
                   HF_INPUT_PIECE_BYTES >> 10);
}

static hf_status read_input(hf_import *out, hf_input *input, const hf_reader *given, hf_complaints *complaints,
                            hf_error *error) {
    if (!input->size_bytes) return hf_fail(error, HF_ERR_MALFORMED, "it is empty");
    const hf_reader *marked = recognize(input);
    const char *mistake = hf_mistaken_for(input);
    out->reader = given ? given : marked;
    if (mistake && (!marked || marked == &hf_reader_folded))
        return hf_fail(error, HF_ERR_MALFORMED, "it is %s", mistake);
    const bool is_utf16 = hf_is_utf16(input);
    hf_error why;
    const hf_status status = out->reader ? out->reader->read(&out->reading, input, complaints, &why)
                                         : try_unmarked(out, input, complaints, &why);
    if (!status) return HF_OK;
    if (is_utf16) return hf_fail(error, status, "it is text in UTF-16; save it as UTF-8");
    if (given && marked && marked != given)
        return hf_fail(error, status, "%s; its format seems to be %s, not %s", why.message, marked->name, given->name);
    if (mistake) return hf_fail(error, status, "it is %s", mistake);
    return hf_fail(error, status, "%s", why.message);
}

hf_status hf_import_read(hf_import *out, FILE *file, const hf_import_options *options, hf_complaints *complaints,
                         hf_error *error) {
    hf_reading *reading = &out->reading;
    hf_push *push = &reading->push;
    hf_reading_init(reading, &options->identity);
    reading->has_metric = options->has_metric;
    reading->metric = options->metric;
    reading->send = options->send;
    reading->send_context = options->send_context;
    hf_input *input;
    hf_status status = hf_input_open(&input, file, &options->watcher, error);
    if (!status) status = read_input(out, input, options->reader, complaints, error);
    /* A checksum comes last, and a reader may have stopped before it. */
    while (!status && input->size_bytes) status = hf_input_advance(input, error);
    hf_input_close(input);
    if (status) return status;
    if (options->time_ms)
        push->identity.start_unix_ns = MAX(options->time_ms * HF_NS_PER_MS - (int64_t)push->end_age_ns, HF_NS_PER_MS);
    if (reading->has_id) return HF_OK;
    push->loss.bad_calls = complaints->count;
    g_autofree char *key = g_strdup_printf("%s %016" PRIx64, out->reader->name, reading->digest);
    hf_import_derive_id(&push->identity, key);
    return HF_OK;
}

static json_t *whole_if(bool is_known, double value) { return is_known ? json_integer(llrint(value)) : json_null(); }

static json_t *unscaled_json(const hf_reading *reading) {
    const hf_unscaled *sum = &reading->unscaled;
    if (!sum->is_known) return json_null();
    const bool has_allocated = !(reading->push.identity.lacks & HF_HAS(HF_ALLOC_BYTES));
    // clang-format off
    return json_pack("{so so so so}",
        "live_bytes", whole_if(true, sum->live_bytes),
        "live_objects", whole_if(true, sum->live_objects),
        "alloc_bytes", whole_if(has_allocated, sum->allocated_bytes),
        "alloc_objects", whole_if(has_allocated, sum->allocated_objects));
    // clang-format on
}

static json_t *log_json(const hf_import *import) {
    const hf_log_contents *log = &import->reading.log;
    if (!log->minor && !log->major) return json_null();
    const bool is_mono = import->reader == &hf_reader_sgen;
    // clang-format off
    return json_pack("{sI sI so so so so}",
        "minor", (json_int_t)log->minor,
        "major", (json_int_t)log->major,
        "blocking_major", whole_if(is_mono, (double)log->blocking_major),
        "concurrent_major", whole_if(is_mono, (double)log->concurrent_major),
        "sweeps", whole_if(is_mono, (double)log->sweeps),
        "in_use_after_last_minor_bytes", whole_if(log->has_after_minor, (double)log->after_minor_bytes));
    // clang-format on
}

json_t *hf_import_describe(const hf_import *import, bool is_duplicate) {
    const hf_push *push = &import->reading.push;
    char id[2 * HF_INSTANCE_ID_BYTES + 1];
    for (size_t i = 0; i < HF_INSTANCE_ID_BYTES; i++) g_snprintf(id + 2 * i, 3, "%02x", push->identity.instance_id[i]);
    const char *warning = push->loss.overflow_samples
                              ? "it has more distinct stacks than an import keeps, and the rest count under [other]"
                              : push->identity.warning;
    // clang-format off
    return json_pack("{ss ss ss so so so ss? sI sb}",
        "format", import->reader->name,
        "instance", id,
        "summary", import->reading.summary,
        "records", import->reading.records ? json_integer((json_int_t)import->reading.records) : json_null(),
        "unscaled", unscaled_json(&import->reading),
        "collections", log_json(import),
        "warning", *warning ? warning : NULL,
        "bad_lines", (json_int_t)push->loss.bad_calls,
        "duplicate", is_duplicate);
    // clang-format on
}

void hf_import_fini(hf_import *import) { hf_reading_fini(&import->reading); }
