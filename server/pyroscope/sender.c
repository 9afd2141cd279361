#include "pyroscope/sender.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { SHORT_BUILD_ID_DIGITS = 12 };

static const char *first_value(const hf_upload *upload, const char *const *names, const char *fallback) {
    for (; *names; names++) {
        const char *value = hf_label_value(upload->labels, upload->label_count, *names);
        if (*value) return value;
    }
    return fallback;
}

/* The user's own labels come first, since the long names are what discovery and SDKs add. */
static int shortest_first(const void *left, const void *right) {
    const hf_label *a = left, *b = right;
    const size_t a_length = strlen(a->name), b_length = strlen(b->name);
    if (a_length != b_length) return a_length < b_length ? -1 : 1;
    const int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->value, b->value);
}

static bool is_kept(const hf_sender *sender, const hf_label *label) {
    if (!*label->value || g_str_has_prefix(label->name, "__")) return false;
    if (strcmp(label->name, "service") == 0) return strcmp(label->value, sender->service) != 0;
    return !g_strv_contains(NAMES("service_name", "version"), label->name);
}

hf_status hf_sender_identify(hf_sender *out, const hf_upload *upload, const hf_pprof_facts *facts, hf_error *error) {
    if (upload->label_count > HF_PYROSCOPE_MAX_LABELS)
        return hf_fail(error, HF_ERR_LIMIT, "it has %zu labels; the limit is %d", upload->label_count,
                       HF_PYROSCOPE_MAX_LABELS);
    g_autofree char *build = g_strndup(*facts->build_id ? facts->build_id : "unknown", SHORT_BUILD_ID_DIGITS);
    hf_label_mend_value(out->service, first_value(upload, NAMES("service_name", "service", "job"), "unknown_service"));
    hf_label_mend_value(
        out->version,
        first_value(upload, NAMES("version", "service_version", "service.version", "service_git_ref"), build));
    out->is_one_process = first_value(upload, NAMES("__session_id__", "instance", "service.instance.id"), NULL);
    out->labels.count = 0;
    hf_label_set_add(&out->labels, HF_MAX_LABELS, "host",
                     first_value(upload, NAMES("host", "hostname", "pod", "instance"), upload->peer));

    hf_label sorted[HF_PYROSCOPE_MAX_LABELS];
    for (size_t i = 0; i < upload->label_count; i++) sorted[i] = upload->labels[i];
    qsort(sorted, upload->label_count, sizeof *sorted, shortest_first);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s%c%s%c%u %" PRIu64, out->service, 0, out->version, 0, facts->source.metrics,
                    facts->source.sample_bytes);
    for (const hf_label *label = sorted; label < sorted + upload->label_count; label++) {
        if (!g_strv_contains(NAMES("__name__", "__delta__"), label->name))
            g_string_append_printf(text, "%c%s%c%s", 0, label->name, 0, label->value);
        if (is_kept(out, label)) hf_label_set_add(&out->labels, HF_MAX_LABELS, label->name, label->value);
    }
    const XXH128_hash_t hash = XXH3_128bits(text->str, text->len);
    out->key[0] = hash.low64;
    out->key[1] = hash.high64;
    return HF_OK;
}

void hf_sender_name(hf_identity *identity, const hf_sender *sender) {
    identity->service = sender->service;
    identity->version = sender->version;
    identity->label_count = sender->labels.count;
    memcpy(identity->labels, sender->labels.items, sender->labels.count * sizeof(hf_label));
}
