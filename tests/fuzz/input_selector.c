#include "fuzz/inputs.h"

#include "query/selector.h"

bool hf_fuzz_selector(const uint8_t *data, size_t size_bytes) {
    g_autofree char *text = g_strndup((const char *)data, size_bytes);
    if (!text || !g_utf8_validate(text, -1, NULL))
        return false; /* A request's parameters have been checked for that. */
    g_autoptr(GArray) matchers = NULL;
    hf_error error = {""};
    hf_status status = hf_selector_parse(&matchers, text, &error);
    const char *const values[] = {"", "eu-1", "größe\n€", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"};
    for (guint i = 0; !status && i < matchers->len; i++) {
        const hf_matcher *matcher = &g_array_index(matchers, hf_matcher, i);
        if (!*matcher->label || !g_utf8_validate(matcher->value, -1, NULL)) g_error("a matcher is not text");
        for (size_t j = 0; !status && j < G_N_ELEMENTS(values); j++)
            status = hf_matcher_test(&(bool){false}, matcher, values[j], &error);
    }
    if (status && !*error.message) g_error("a selector was refused without a cause");
    return !status;
}
