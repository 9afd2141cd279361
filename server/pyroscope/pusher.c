#include "pyroscope/pusher.h"

#include <jansson.h>

#include "formats/pprof_fields.h"

/* Each of JSON's values takes about a hundred bytes once it is parsed. */
enum { MAX_JSON_VALUES = 1 << 19, MAX_REQUEST_LABELS = 1 << 17 };

typedef struct {
    GArray *uploads;
    GArray *starts; /* Where each one's labels begin in `labels`, which moves as it grows. */
    GArray *labels;
    GPtrArray *owned; /* For g_free. */
    hf_error *error;
} request;

static void *own(request *r, void *block) {
    g_ptr_array_add(r->owned, block);
    return block;
}

static hf_status add_label(request *r, hf_slice name, hf_slice value) {
    if (r->labels->len == MAX_REQUEST_LABELS)
        return hf_fail(r->error, HF_ERR_LIMIT, "the request has more than %d labels", MAX_REQUEST_LABELS);
    const hf_label label = {own(r, g_strndup(name.data ? (const char *)name.data : "", name.size_bytes)),
                            own(r, g_strndup(value.data ? (const char *)value.data : "", value.size_bytes))};
    g_array_append_val(r->labels, label);
    return HF_OK;
}

/* Its labels are those from `first_label` to the latest. */
static hf_status add_profile(request *r, guint first_label, hf_slice profile, hf_slice id) {
    if (r->uploads->len == HF_PYROSCOPE_MAX_PROFILES)
        return hf_fail(r->error, HF_ERR_LIMIT, "the request has more than %d profiles", HF_PYROSCOPE_MAX_PROFILES);
    const hf_upload upload = {.label_count = r->labels->len - first_label, .profile = profile, .id = id};
    g_array_append_val(r->uploads, upload);
    g_array_append_val(r->starts, first_label);
    return HF_OK;
}

/* Finds the next field `wanted` of a message, and moves past it. `out->data` is NULL if there is none. Unpacking with
 * protobuf-c would copy every profile, and take sixty times the size of a body of empty messages. */
static hf_status next_field(hf_slice *out, hf_slice *message, unsigned wanted, hf_error *error) {
    *out = (hf_slice){0};
    while (message->size_bytes && !out->data) {
        const uint8_t *at = message->data, *const end = at + message->size_bytes;
        uint64_t tag, size_bytes = 0;
        bool is_sound = hf_varint_take(&tag, &at, end) && tag >> 3;
        const unsigned type = tag & 7;
        if (type == HF_WIRE_64_BITS || type == HF_WIRE_32_BITS)
            size_bytes = type == HF_WIRE_64_BITS ? 8 : 4;
        else
            is_sound &= (type == HF_WIRE_VARINT || type == HF_WIRE_BYTES) && hf_varint_take(&size_bytes, &at, end);
        if (type == HF_WIRE_VARINT) size_bytes = 0;
        if (!is_sound || size_bytes > (uint64_t)(end - at))
            return hf_fail(error, HF_ERR_MALFORMED, "the body is not a protobuf PushRequest, or is cut short");
        if (tag == (wanted << 3 | HF_WIRE_BYTES)) *out = (hf_slice){at, size_bytes};
        *message = (hf_slice){at + size_bytes, (size_t)(end - at) - size_bytes};
    }
    return HF_OK;
}

/* Of a LabelPair {name = 1, value = 2} or a RawSample {raw_profile = 1, ID = 2}. */
static hf_status read_pair(hf_slice out[2], hf_slice message, hf_error *error) {
    const hf_status status = next_field(&out[0], &(hf_slice){message.data, message.size_bytes}, 1, error);
    return status ? status : next_field(&out[1], &message, 2, error);
}

/* RawProfileSeries {labels = 1, samples = 2} */
static hf_status read_series(request *r, hf_slice series) {
    const guint first_label = r->labels->len;
    hf_status status = HF_OK;
    for (unsigned number = 1; !status && number <= 2; number++) {
        hf_slice rest = series, field, pair[2];
        while (!status && !(status = next_field(&field, &rest, number, r->error)) && field.data) {
            if ((status = read_pair(pair, field, r->error))) break;
            status = number == 1 ? add_label(r, pair[0], pair[1]) : add_profile(r, first_label, pair[0], pair[1]);
        }
    }
    return status;
}

/* PushRequest {series = 1} */
static hf_status read_protobuf(request *r, hf_slice body) {
    hf_slice series;
    hf_status status = HF_OK;
    while (!status && !(status = next_field(&series, &body, 1, r->error)) && series.data)
        status = read_series(r, series);
    return status;
}

static hf_slice text_of(const json_t *object, const char *key) {
    const json_t *text = json_object_get(object, key);
    return (hf_slice){(const uint8_t *)json_string_value(text), json_string_length(text)};
}

/* Protobuf's JSON takes both alphabets, with or without padding. */
static hf_status read_base64(hf_slice *out, request *r, hf_slice text) {
    if (!text.data) return hf_fail(r->error, HF_ERR_MALFORMED, "a sample has no rawProfile, which is a text in base64");
    char *padded = own(r, g_strconcat((const char *)text.data, "===", NULL));
    for (char *at = padded; *at; at++) {
        *at = (char)(*at == '-' ? '+' : *at == '_' ? '/' : *at);
        if (!g_ascii_isalnum(*at) && !strchr("+/=", *at))
            return hf_fail(r->error, HF_ERR_MALFORMED, "a rawProfile is not base64, at its character %td", at - padded);
    }
    padded[(text.size_bytes + 3) / 4 * 4] = '\0';
    *out = (hf_slice){(const uint8_t *)padded, 0};
    if (*padded) g_base64_decode_inplace(padded, &out->size_bytes);
    return HF_OK;
}

static hf_status check_list(const json_t *object, const char *key, hf_error *error) {
    const json_t *list = json_object_get(object, key);
    if (json_is_object(object) && (!list || json_is_null(list) || json_is_array(list))) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "the body is not a PushRequest: `%s` must be a list in an object", key);
}

static hf_status read_json_series(request *r, const json_t *series) {
    const guint first_label = r->labels->len;
    const json_t *labels = json_object_get(series, "labels"), *samples = json_object_get(series, "samples");
    hf_status status = check_list(series, "labels", r->error);
    if (!status) status = check_list(series, "samples", r->error);
    for (size_t i = 0; !status && i < json_array_size(labels); i++)
        status = add_label(r, text_of(json_array_get(labels, i), "name"), text_of(json_array_get(labels, i), "value"));
    for (size_t i = 0; !status && i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        hf_slice profile = text_of(sample, json_object_get(sample, "raw_profile") ? "raw_profile" : "rawProfile");
        status = read_base64(&profile, r, profile);
        if (!status) status = add_profile(r, first_label, profile, text_of(sample, "ID"));
    }
    return status;
}

/* The ids point into `*out_tree`. */
static hf_status read_json(json_t **out_tree, request *r, hf_slice body) {
    size_t values = 0;
    for (size_t i = 0; i < body.size_bytes; i++)
        values += body.data[i] == ',' || body.data[i] == '{' || body.data[i] == '[';
    if (values > MAX_JSON_VALUES)
        return hf_fail(r->error, HF_ERR_LIMIT, "the body has more than %d values", MAX_JSON_VALUES);
    json_error_t why;
    *out_tree = json_loadb((const char *)body.data, body.size_bytes, 0, &why);
    if (!*out_tree)
        return hf_fail(r->error, HF_ERR_MALFORMED, "the body is not JSON: byte %d: %s", why.position, why.text);
    const json_t *list = json_object_get(*out_tree, "series");
    hf_status status = check_list(*out_tree, "series", r->error);
    for (size_t i = 0; !status && i < json_array_size(list); i++) status = read_json_series(r, json_array_get(list, i));
    return status;
}

static hf_status visit_all(const request *r, hf_upload_fn visit, void *context) {
    hf_status worst = HF_OK;
    for (guint i = 0; i < r->uploads->len; i++) {
        hf_upload *upload = &g_array_index(r->uploads, hf_upload, i);
        if (upload->label_count)
            upload->labels = &g_array_index(r->labels, hf_label, g_array_index(r->starts, guint, i));
        upload->counts = HF_COUNTS_LIFE;
        hf_error why;
        const hf_status status = visit(context, upload, &why);
        const bool may_pass = status == HF_ERR_FULL || status == HF_ERR_IO;
        if (may_pass || (status && !worst)) worst = hf_fail(r->error, status, "profile %u: %s", i + 1, why.message);
        if (may_pass) break;
    }
    return worst;
}

hf_status hf_pusher_read(hf_slice body, bool is_json, hf_upload_fn visit, void *context, hf_error *error) {
    g_autoptr(GArray) uploads = g_array_new(false, false, sizeof(hf_upload));
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(guint));
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(hf_label));
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *tree = NULL;
    request r = {uploads, starts, labels, owned, error};
    const hf_status status = is_json ? read_json(&tree, &r, body) : read_protobuf(&r, body);
    return status ? status : visit_all(&r, visit, context);
}
