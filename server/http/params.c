#include "http/params.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "present/times.h"

/* Values are quoted up to 80 bytes, so that the rest of the sentence always fits. */
#define QUOTED "\"%.80s\""

#define fault(request, ...)                                                                                            \
    do {                                                                                                               \
        if (!(request)->status) (request)->status = hf_fail(&(request)->fault, HF_ERR_MALFORMED, __VA_ARGS__);         \
    } while (0)

void hf_request_init(hf_request *request, const char *const *server_wrappers) {
    *request = (hf_request){.values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                            .server_wrappers = server_wrappers};
}

void hf_request_fini(hf_request *request) {
    g_hash_table_unref(request->values);
    g_strfreev(request->wrappers);
}

/* NULL unless it is percent-encoded UTF-8 without NUL. */
static char *decode(char *encoded) {
    g_autofree char *text = g_uri_unescape_string(g_strdelimit(encoded, "+", ' '), NULL);
    return text && g_utf8_validate(text, -1, NULL) ? g_steal_pointer(&text) : NULL;
}

static void refuse_unknown(hf_request *request, const char *name, const char *const *known) {
    g_autofree char *list = known ? g_strjoinv(", ", (char **)known) : g_strdup("none");
    fault(request, "unknown parameter " QUOTED "; this route takes %s", name, list);
}

static void add_pair(hf_request *request, char *pair, const char *const *known) {
    char *encoded_value = strchrnul(pair, '=');
    if (*encoded_value) *encoded_value++ = '\0';
    g_autofree char *name = decode(pair);
    g_autofree char *value = decode(encoded_value);
    if (!name || !known || !g_strv_contains(known, name))
        refuse_unknown(request, name ? name : pair, known);
    else if (!value)
        fault(request, "`%s` is not percent-encoded UTF-8 text; a %% sign is written %%25", name);
    else if (g_hash_table_contains(request->values, name))
        fault(request, "`%s` is given more than once", name);
    else
        g_hash_table_insert(request->values, g_steal_pointer(&name), g_steal_pointer(&value));
}

void hf_request_parse(hf_request *request, const char *encoded, size_t size_bytes, const char *const *known) {
    if (memchr(encoded, '\0', size_bytes)) fault(request, "the parameters hold a NUL byte");
    g_autofree char *copy = g_strndup(encoded, size_bytes);
    char *rest = NULL;
    for (char *pair = strtok_r(copy, "&", &rest); pair && !request->status; pair = strtok_r(NULL, "&", &rest))
        add_pair(request, pair, known);
}

hf_status hf_params_status(const hf_request *request, hf_error *error) {
    return request->status ? hf_fail(error, request->status, "%s", request->fault.message) : HF_OK;
}

void hf_params_allow_only(hf_request *request, const char *const *names, const char *what) {
    GHashTableIter each;
    gpointer name;
    g_hash_table_iter_init(&each, request->values);
    while (g_hash_table_iter_next(&each, &name, NULL))
        if (hf_param_text(request, name, NULL) && !g_strv_contains(names, name))
            fault(request, "`%s` does not apply to %s", (const char *)name, what);
}

const char *hf_param_text(const hf_request *request, const char *name, const char *fallback) {
    const char *text = g_hash_table_lookup(request->values, name);
    return text && *text ? text : fallback;
}

const char *hf_param_required(hf_request *request, const char *name) {
    const char *text = hf_param_text(request, name, "");
    if (!*text) fault(request, "`%s` is required", name);
    return text;
}

void hf_param_refuse(hf_request *request, const char *name, const char *expected) {
    fault(request, "`%s` is " QUOTED "; it must be %s", name, hf_param_text(request, name, ""), expected);
}

int hf_param_enum(hf_request *request, const char *name, const char *const *choices, int fallback) {
    const char *text = hf_param_text(request, name, NULL);
    if (!text) return fallback;
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], text) == 0) return i;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    fault(request, "`%s` is " QUOTED "; it must be one of %s", name, text, list);
    return fallback;
}

int64_t hf_param_integer(hf_request *request, const char *name, int64_t min, int64_t max, int64_t fallback) {
    const char *text = hf_param_text(request, name, NULL);
    if (!text) return fallback;
    gint64 value;
    if (g_ascii_string_to_signed(text, 10, min, max, &value, NULL)) return value;
    fault(request, "`%s` is " QUOTED "; it must be a whole number from %" PRId64 " to %" PRId64, name, text, min, max);
    return fallback;
}

double hf_param_number(hf_request *request, const char *name, double min, double max, double fallback) {
    const char *text = hf_param_text(request, name, NULL);
    if (!text) return fallback;
    char *end;
    const double value = g_ascii_strtod(text, &end);
    if (!*end && value >= min && value <= max) return value;
    fault(request, "`%s` is " QUOTED "; it must be a number from %g to %g", name, text, min, max);
    return fallback;
}

uint64_t hf_param_bytes(hf_request *request, const char *name, uint64_t fallback_bytes) {
    const char *text = hf_param_text(request, name, NULL);
    uint64_t value_bytes = fallback_bytes;
    if (text && hf_parse_bytes(&value_bytes, text))
        fault(request, "`%s` is " QUOTED "; it must be a size such as 4096, 64KiB or 1MB", name, text);
    return value_bytes;
}

int64_t hf_param_duration_ns(hf_request *request, const char *name, int64_t fallback_ns) {
    const char *text = hf_param_text(request, name, NULL);
    int64_t value_ns = fallback_ns;
    if (text && hf_parse_duration(&value_ns, text))
        fault(request, "`%s` is " QUOTED "; it must be a duration such as 500ms, 30s, 5m, 1h or 7d", name, text);
    return value_ns;
}

int64_t hf_param_time_ms(hf_request *request, const char *name) {
    const char *text = hf_param_text(request, name, NULL);
    int64_t time_ms = HF_TIME_DEFAULT;
    hf_error why;
    if (text &&
        hf_time_parse(&time_ms, text, request->query ? hf_query_now_ms(request->query) : hf_clock_unix_ms(), &why))
        fault(request, "`%s`: %s", name, why.message);
    return time_ms;
}

hf_range hf_param_range(hf_request *request, const char *from_name, const char *to_name) {
    const int64_t from_ms = hf_param_time_ms(request, from_name);
    return (hf_range){from_ms, hf_param_time_ms(request, to_name)};
}

static GStrv read_wrappers(hf_request *request) {
    g_auto(GStrv) given = g_strsplit(hf_param_text(request, "more_wrappers", ""), ",", HF_MAX_WRAPPER_PATTERNS + 1);
    if (g_strv_length(given) > HF_MAX_WRAPPER_PATTERNS)
        fault(request, "`more_wrappers` has more than %d patterns", HF_MAX_WRAPPER_PATTERNS);
    g_autoptr(GStrvBuilder) patterns = g_strv_builder_new();
    if (request->server_wrappers) g_strv_builder_addv(patterns, (const char **)request->server_wrappers);
    for (char **pattern = given; *pattern; pattern++)
        if (*g_strstrip(*pattern)) g_strv_builder_add(patterns, *pattern);
    return g_strv_builder_end(patterns);
}

hf_site_options hf_param_site_options(hf_request *request) {
    enum { ON, OFF };
    const bool keep_wrappers = hf_param_enum(request, "wrappers", HF_NAMES("on", "off"), ON) == OFF;
    if (!request->wrappers) request->wrappers = read_wrappers(request);
    return (hf_site_options){.keep_wrappers = keep_wrappers, .more_wrappers = (const char *const *)request->wrappers};
}

hf_status hf_param_instance(hf_request *request, hf_error *error) {
    const char *given = hf_param_text(request, "instance", NULL);
    if (!given) return HF_OK;
    if (hf_param_text(request, "select", NULL))
        return hf_fail(error, HF_ERR_MALFORMED, "give either `instance` or `select`, not both");
    g_autofree char *id = g_ascii_strdown(given, -1);
    if (strlen(id) != (size_t)2 * HF_INSTANCE_ID_BYTES || id[strspn(id, "0123456789abcdef")])
        return hf_fail(error, HF_ERR_MALFORMED, "`instance` is " QUOTED "; it must be an id of %d hexadecimal digits",
                       given, 2 * HF_INSTANCE_ID_BYTES);
    char *selector = g_strdup_printf("{instance=\"%s\"}", id);
    g_hash_table_insert(request->values, g_strdup("select"), selector);
    const hf_selection *found;
    const hf_status status =
        hf_select(&found, request->query, selector, (hf_range){HF_TIME_DEFAULT, HF_TIME_DEFAULT}, error);
    return status || found->count ? status : hf_fail(error, HF_ERR_NOT_FOUND, "there is no instance %s", id);
}

hf_status hf_param_selection(const hf_selection **out, hf_request *request, hf_error *error) {
    const hf_range range = hf_param_range(request, "from", "to");
    const hf_status status = hf_params_status(request, error);
    return status ? status : hf_select(out, request->query, hf_param_text(request, "select", ""), range, error);
}
