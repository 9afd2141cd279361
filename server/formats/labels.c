#include "formats/labels.h"

#include <glib.h>

void hf_label_mend_value(char out[HF_MAX_LABEL_VALUE_BYTES + 1], const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, HF_MAX_LABEL_VALUE_BYTES + 4));
    const char *end;
    g_utf8_validate_len(valid, strnlen(valid, HF_MAX_LABEL_VALUE_BYTES), &end);
    g_strlcpy(out, valid, (size_t)(end - valid) + 1);
}

static void mend_name(char out[HF_MAX_LABEL_NAME_BYTES + 1], const char *name) {
    static const char *const RESERVED[] = {"service", "version", "instance", NULL};
    const char *prefix = g_strv_contains(RESERVED, name) ? "exported_" : g_ascii_isdigit(*name) ? "_" : "";
    g_strlcpy(out, prefix, HF_MAX_LABEL_NAME_BYTES + 1);
    g_strlcat(out, name, HF_MAX_LABEL_NAME_BYTES + 1);
    for (; *out; out++)
        if (!g_ascii_isalnum(*out)) *out = '_';
}

bool hf_label_set_add(hf_label_set *set, size_t limit, const char *name, const char *value) {
    if (set->count >= limit || !*name) return false;
    mend_name(set->names[set->count], name);
    for (size_t i = 0; i < set->count; i++)
        if (strcmp(set->names[i], set->names[set->count]) == 0) return false;
    hf_label_mend_value(set->values[set->count], value);
    set->items[set->count] = (hf_label){set->names[set->count], set->values[set->count]};
    set->count++;
    return true;
}
