#include "http/json.h"

#include <math.h>

json_t *hf_json_number(double value) {
    if (!isfinite(value)) return json_null();
    return value == trunc(value) && fabs(value) < 0x1p63 ? json_integer((json_int_t)value) : json_real(value);
}

json_t *hf_json_amount(double value) {
    const double scale = fabs(value) >= 1000 || fabs(value) < 1e-9 ? 1 : pow(10, 5 - floor(log10(fabs(value))));
    return hf_json_number(round(value * scale) / scale);
}

json_t *hf_json_time(int64_t time_ms) {
    return time_ms == HF_TIME_DEFAULT ? json_null() : hf_json_number((double)time_ms / 1000);
}

json_t *hf_json_text(const char *text) {
    if (!text) return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}

static void set_count(json_t *object, const char *key, uint64_t count) {
    json_object_set_new(object, key, hf_json_number((double)count));
}

static json_t *loss_json(const hf_loss *loss) {
    json_t *out = json_object();
#define X(field) set_count(out, #field, loss->field);
    HF_EACH_LOSS(X)
#undef X
    return out;
}

json_t *hf_json_quality(const hf_quality *quality) {
    json_t *out = json_object();
    set_count(out, "instances", quality->instances);
    set_count(out, "lost_instances", quality->lost_instances);
    set_count(out, "warned_instances", quality->warned_instances);
    set_count(out, "foreign_instances", quality->foreign_instances);
    set_count(out, "sample_bytes", quality->sample_bytes);
    json_object_set_new(out, "samples", hf_json_number(round(quality->samples)));
    set_count(out, "missing_pushes", quality->missing_pushes);
    json_object_set_new(out, "unnamed_share", hf_json_number(quality->unnamed_share));
    json_object_set_new(out, "loss", loss_json(&quality->loss));
    return out;
}

json_t *hf_json_selection(const hf_selection *selection) {
    return json_pack("{so so so so}", "select", hf_json_text(selection->selector), "from",
                     hf_json_time(selection->range.from_ms), "to", hf_json_time(selection->range.to_ms), "note",
                     hf_json_text(selection->count ? NULL : hf_selection_why_empty(selection)));
}

json_t *hf_json_labels(const hf_identity *identity) {
    json_t *labels = json_pack("{ss ss}", "service", identity->service, "version", identity->version);
    for (size_t i = 0; i < identity->label_count; i++)
        json_object_set_new(labels, identity->labels[i].name, json_string(identity->labels[i].value));
    return labels;
}

json_t *hf_json_frame(const hf_site_frame *frame) {
    return json_pack("{ss ss? so}", "name", frame->name, "file", *frame->file ? frame->file : NULL, "line",
                     hf_json_number(frame->line ? (double)frame->line : NAN));
}

json_t *hf_json_frames(const hf_site *site) {
    json_t *frames = json_array();
    for (size_t i = 0; i < site->depth; i++) json_array_append_new(frames, hf_json_frame(site->frames[i]));
    return frames;
}
