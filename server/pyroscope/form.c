#include "pyroscope/form.h"

#include <jansson.h>

#include "base/clock.h"

enum { MAX_CONFIG_BYTES = 64 << 10, MAX_BOUNDARY_BYTES = 70 };

int64_t hf_form_parse_time_ns(const char *text) {
    static const int64_t YEAR_2000_S = 946684800, YEAR_2100_S = 4102444800;
    gint64 number;
    if (!g_ascii_string_to_signed(text, 10, 1, INT64_MAX, &number, NULL)) return 0;
    for (int64_t per_second = 1; per_second <= HF_NS_PER_S; per_second *= 1000)
        if (number / per_second >= YEAR_2000_S && number / per_second < YEAR_2100_S)
            return number * (HF_NS_PER_S / per_second);
    return 0;
}

static char *unquoted(char *text) {
    const size_t length = strlen(g_strstrip(text));
    if (length < 2 || *text != '"' || text[length - 1] != '"') return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* Older clients put the sample type after the application's name. */
static char *without_type(char *application) {
    static const char *const TYPES[] = {".alloc_objects", ".alloc_space", ".inuse_objects", ".inuse_space", NULL};
    char *dot = strrchr(g_strstrip(application), '.');
    if (dot && g_strv_contains(TYPES, dot)) *dot = '\0';
    return application;
}

/* Clients escape nothing, so a comma starts a label only if an equals sign follows before the next one. */
static char *end_of_value(char *value) {
    char *end = strchrnul(value, ',');
    while (*end && end[1] && end[1 + strcspn(end + 1, ",=")] != '=') end = strchrnul(end + 1, ',');
    return end;
}

/* Cuts up "app{a=1,b=2}". The application comes last, so that a `service_name` in the braces goes before it. */
static hf_status parse_name(GArray *labels, char *name, hf_error *error) {
    char *rest = strchrnul(g_strchomp(name), '{');
    if (*rest) *rest++ = '\0';
    if (g_str_has_suffix(rest, "}")) rest[strlen(rest) - 1] = '\0';
    for (char *equals, *end; (equals = strchr(rest, '=')); rest = end) {
        end = end_of_value(equals + 1);
        *equals = '\0';
        if (*end) *end++ = '\0';
        const hf_label label = {g_strstrip(rest), unquoted(equals + 1)};
        g_array_append_val(labels, label);
    }
    const hf_label application = {"service_name", without_type(name)};
    if (*application.value) g_array_append_val(labels, application);
    if (*hf_label_value((const hf_label *)labels->data, labels->len, "service_name")) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "`name` must be the application's name, as in name=checkout{region=eu}");
}

/* The value of `name=value` or `name="value"` among a header's parameters, or NULL. */
static char *find_parameter(const char *header, const char *name) {
    g_auto(GStrv) items = g_strsplit(header, ";", 16);
    for (char **item = items; *item; item++) {
        char *equals = strchr(*item, '=');
        if (!equals) continue;
        *equals = '\0';
        if (g_ascii_strcasecmp(g_strstrip(*item), name) == 0) return g_strdup(unquoted(equals + 1));
    }
    return NULL;
}

static char *name_of_part(const char *headers, size_t size_bytes) {
    g_autofree char *text = g_strndup(headers, MIN(size_bytes, 4096));
    char *disposition = strcasestr(text, "\ncontent-disposition:");
    if (!disposition) return NULL;
    *strchrnul(disposition, '\r') = '\0';
    return find_parameter(disposition, "name");
}

static hf_status split_form(hf_upload *out, hf_slice *out_config, const char *content_type, hf_slice body,
                            hf_error *error) {
    g_autofree char *boundary = find_parameter(content_type, "boundary");
    if (!boundary || !*boundary || strlen(boundary) > MAX_BOUNDARY_BYTES)
        return hf_fail(error, HF_ERR_MALFORMED, "the Content-Type gives no boundary for the multipart form");
    g_autofree char *delimiter = g_strconcat("\r\n--", boundary, NULL);
    const size_t length = strlen(delimiter);
    const char *const start = (const char *)body.data, *const end = start + body.size_bytes;
    const char *at = memmem(start, body.size_bytes, delimiter + 2, length - 2);
    if (!at) return hf_fail(error, HF_ERR_MALFORMED, "the body lacks the boundary that its Content-Type gives");
    for (at += length - 2; end - at < 2 || memcmp(at, "--", 2) != 0;) {
        const char *next = memmem(at, (size_t)(end - at), delimiter, length);
        const char *blank = next ? memmem(at, (size_t)(next + 2 - at), "\r\n\r\n", 4) : NULL;
        if (!blank)
            return hf_fail(error, HF_ERR_MALFORMED, "the multipart form is cut short in the part at byte %td",
                           at - start);
        g_autofree char *name = name_of_part(at, (size_t)(blank - at));
        const hf_slice content = {(const uint8_t *)blank + 4, (size_t)MAX(next - (blank + 4), 0)};
        if (!g_strcmp0(name, "profile")) out->profile = content;
        if (!g_strcmp0(name, "prev_profile") && content.size_bytes) out->previous = content;
        if (!g_strcmp0(name, "sample_type_config")) *out_config = content;
        at = next + length;
    }
    return out->profile.data ? HF_OK : hf_fail(error, HF_ERR_MALFORMED, "the form has no part named \"profile\"");
}

/* {"alloc_space": {"units": "bytes", "cumulative": true}, ...}, where false is mostly left out. */
static hf_status read_config(hf_counts *out, hf_slice config, hf_error *error) {
    if (config.size_bytes > MAX_CONFIG_BYTES)
        return hf_fail(error, HF_ERR_LIMIT, "sample_type_config is over %d bytes long, the limit", MAX_CONFIG_BYTES);
    json_error_t why;
    json_auto_t *types = json_loadb((const char *)config.data, config.size_bytes, JSON_DECODE_ANY, &why);
    if (!types) return hf_fail(error, HF_ERR_MALFORMED, "sample_type_config is not JSON: %s", why.text);
    const char *name;
    json_t *type;
    json_object_foreach(types, name, type) {
        if (g_str_has_prefix(name, "alloc"))
            *out = json_is_true(json_object_get(type, "cumulative")) ? HF_COUNTS_LIFE : HF_COUNTS_SPAN;
    }
    return HF_OK;
}

/* With no `format`, a body is text unless it is packed, or starts with protobuf's low bytes. */
static bool is_pprof(const hf_form_head *head, hf_slice body) {
    if (*head->format) return g_ascii_strcasecmp(head->format, "pprof") == 0;
    if (strstr(head->content_type, "+tr")) return false; /* binary/octet-stream+trie and +tree */
    for (size_t i = 0; i < MIN(body.size_bytes, 4096); i++)
        if (body.data[i] < '\t') return true;
    return false;
}

hf_status hf_form_read(const hf_form_head *head, hf_slice body, hf_upload_fn visit, void *context, hf_error *error) {
    g_autofree char *name = g_strdup(head->name);
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(hf_label));
    hf_status status = parse_name(labels, name, error);
    if (status) return status;
    const bool is_form = strcasestr(head->content_type, "multipart/form-data");
    if (!(is_form && !*head->format) && !is_pprof(head, body)) return HF_ERR_NOT_FOUND;

    hf_upload upload = {.labels = (const hf_label *)labels->data,
                        .label_count = labels->len,
                        .profile = is_form ? (hf_slice){0} : body,
                        .from_ns = head->from_ns <= head->until_ns ? head->from_ns : 0,
                        .until_ns = head->until_ns,
                        .spans_abut = strcmp(head->spy_name, "nodespy") == 0};
    hf_slice config = {0};
    if (is_form) status = split_form(&upload, &config, head->content_type, body, error);
    if (upload.previous.data) upload.counts = HF_COUNTS_LIFE;
    if (!status && config.size_bytes) status = read_config(&upload.counts, config, error);
    return status ? status : visit(context, &upload, error);
}
