#include "wire/decoder.h"

#include <string.h>

static bool is_label_name(const char *name) {
    if (!*name || g_ascii_isdigit(*name)) return false;
    for (; *name; name++)
        if (!g_ascii_isalnum(*name) && *name != '_') return false;
    return true;
}

hf_status hf_decode_check_label(hf_error *error, const hf_label *labels, size_t count) {
    static const char *const RESERVED[] = {"service", "version", "instance", NULL};
    const hf_label *label = &labels[count - 1];
    if (strlen(label->name) > HF_MAX_LABEL_NAME_BYTES || strlen(label->value) > HF_MAX_LABEL_VALUE_BYTES)
        return hf_fail(error, HF_ERR_LIMIT, "a label's name is over %d bytes long, or its value over %d",
                       HF_MAX_LABEL_NAME_BYTES, HF_MAX_LABEL_VALUE_BYTES);
    if (!is_label_name(label->name))
        return hf_fail(error, HF_ERR_MALFORMED, "label name \"%s\" does not match [a-zA-Z_][a-zA-Z0-9_]*", label->name);
    if (g_strv_contains(RESERVED, label->name))
        return hf_fail(error, HF_ERR_MALFORMED, "label name \"%s\" is reserved", label->name);
    for (const hf_label *earlier = labels; earlier < label; earlier++)
        if (strcmp(earlier->name, label->name) == 0)
            return hf_fail(error, HF_ERR_MALFORMED, "label \"%s\" is given twice", label->name);
    return HF_OK;
}

static hf_status decode_label(hf_decoder *decoder, const Hf__Label *message) {
    hf_identity *identity = &decoder->push.identity;
    hf_label *label = &identity->labels[identity->label_count++];
    hf_status status = hf_decode_text(&label->name, decoder, message->name, HF_MAX_LABEL_NAME_BYTES, "a label's name");
    if (!status)
        status = hf_decode_text(&label->value, decoder, message->value, HF_MAX_LABEL_VALUE_BYTES, "a label's value");
    return status ? status : hf_decode_check_label(decoder->error, identity->labels, identity->label_count);
}

static hf_status decode_names(hf_decoder *decoder, const Hf__Identity *message) {
    hf_identity *identity = &decoder->push.identity;
    hf_status status =
        hf_decode_text(&identity->service, decoder, message->service, HF_MAX_LABEL_VALUE_BYTES, "the service's name");
    if (!status)
        status = hf_decode_text(&identity->version, decoder, message->version, HF_MAX_LABEL_VALUE_BYTES, "the version");
    if (!status)
        status = hf_decode_text(&identity->allocator, decoder, message->allocator, HF_MAX_LABEL_VALUE_BYTES,
                                "the allocator's name");
    if (!status)
        status = hf_decode_text(&identity->warning, decoder, message->warning, HF_MAX_WARNING_BYTES, "the warning");
    if (!status && !*identity->service) return hf_fail(decoder->error, HF_ERR_MALFORMED, "the service's name is empty");
    return status;
}

hf_status hf_decode_identity(hf_decoder *decoder, const Hf__Identity *message) {
    hf_identity *identity = &decoder->push.identity;
    if (!message) return hf_fail(decoder->error, HF_ERR_MALFORMED, "the push has no identity");
    if (message->instance_id.len != HF_INSTANCE_ID_BYTES ||
        (message->parent_id.len && message->parent_id.len != HF_INSTANCE_ID_BYTES))
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "an instance id must be %d bytes long", HF_INSTANCE_ID_BYTES);
    if (!message->sample_bytes || message->sample_bytes > INT64_MAX)
        return hf_fail(decoder->error, HF_ERR_MALFORMED, "sample_bytes must be from 1 to 2^63");
    if (message->start_unix_ns < 0) return hf_fail(decoder->error, HF_ERR_MALFORMED, "start_unix_ns is before 1970");
    if (message->n_labels > HF_MAX_LABELS)
        return hf_fail(decoder->error, HF_ERR_LIMIT, "the push has %zu labels; the limit is %d", message->n_labels,
                       HF_MAX_LABELS);
    memcpy(identity->instance_id, message->instance_id.data, HF_INSTANCE_ID_BYTES);
    if (message->parent_id.len) memcpy(identity->parent_id, message->parent_id.data, HF_INSTANCE_ID_BYTES);
    identity->sample_bytes = message->sample_bytes;
    identity->start_unix_ns = message->start_unix_ns;
    identity->push_interval_ns = message->push_interval_ns;
    identity->pid = message->pid;
    identity->imported = message->imported;
    identity->lacks = message->lacks;
    hf_status status = decode_names(decoder, message);
    for (size_t i = 0; !status && i < message->n_labels; i++) status = decode_label(decoder, message->labels[i]);
    return status;
}
