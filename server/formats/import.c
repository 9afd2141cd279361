#include "formats/import.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "formats/dhat.h"
#include "formats/folded.h"
#include "formats/heaptrack.h"
#include "formats/massif_reader.h"
#include "formats/sgen.h"
#include "wire/codec.h"

/* In the order in which they are asked to recognize a file: the loosest signatures come last. */
static const hf_reader *const READERS[] = {
    &hf_reader_dhat, &hf_reader_massif, &hf_reader_heaptrack, &hf_reader_folded, &hf_reader_sgen,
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
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++) {
        if (g_ascii_strcasecmp(READERS[i]->name, name) != 0) continue;
        *out = READERS[i];
        return HF_OK;
    }
    g_autofree char *names = list_formats();
    return hf_fail(error, HF_ERR_NOT_FOUND, "there is no format \"%.64s\"; there is: %s", name, names);
}

hf_status hf_import_set_metric(hf_import_options *options, const char *name, hf_error *error) {
    static const char *const NAMES[] = {HF_METRIC_NAMES, "alloc_space", "", "inuse_space", "inuse_objects", "", "", "",
                                        "inuse_bytes"};
    for (size_t i = 0; *name && i < G_N_ELEMENTS(NAMES); i++) {
        if (g_ascii_strcasecmp(NAMES[i], name) != 0) continue;
        options->has_metric = true;
        options->metric = i % (HF_PEAK_BYTES + 1);
        return HF_OK;
    }
    return hf_fail(
        error, HF_ERR_MALFORMED,
        "there is no metric \"%.64s\"; there is: alloc_bytes, alloc_objects, live_bytes, live_objects, peak_bytes",
        name);
}

static const hf_reader *recognize(const hf_input *input) {
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++)
        if (READERS[i]->recognizes && READERS[i]->recognizes(input)) return READERS[i];
    return &hf_reader_sgen; /* Its lines may lie anywhere among other output. */
}

static hf_status check_start(const hf_input *input, hf_error *error) {
    if (!input->size_bytes) return hf_fail(error, HF_ERR_MALFORMED, "it is empty");
    if (input->size_bytes >= 4 && (!memcmp(input->data, "\x1f\x8b", 2) || !memcmp(input->data, "\x28\xb5\x2f\xfd", 4)))
        return hf_fail(error, HF_ERR_MALFORMED, "it is compressed; unpack it first, or pipe it in as `-`");
    return HF_OK;
}

hf_status hf_import_read(hf_import *out, FILE *file, const hf_import_options *options, hf_complaints *complaints,
                         hf_error *error) {
    const hf_reader *reader = options->reader;
    hf_reading *reading = &out->reading;
    hf_reading_init(reading, &options->identity);
    reading->has_metric = options->has_metric;
    reading->metric = options->metric;
    g_autofree hf_input *input = g_new(hf_input, 1);
    input->file = file;
    hf_status status = hf_input_advance(input, error);
    if (!status) status = check_start(input, error);
    if (status) return status;

    out->reader = reader ? reader : recognize(input);
    hf_error why;
    status = out->reader->read(reading, input, complaints, &why);
    if (status == HF_ERR_NOT_FOUND && !reader && !complaints->count) {
        g_autofree char *names = list_formats();
        return hf_fail(error, status, "its format is none that can be imported (%s): %s", names, why.message);
    }
    if (status) return hf_fail(error, status, "%s", why.message);
    reading->push.loss.bad_calls = complaints->count;
    g_autofree char *key = g_strdup_printf("%s %016" PRIx64, out->reader->name, reading->digest);
    hf_import_derive_id(&reading->push.identity, key);
    return HF_OK;
}

void hf_import_fini(hf_import *import) { hf_reading_fini(&import->reading); }
