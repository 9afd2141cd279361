/* Answers that can show a second selection beside the first. */
#include "http/route.h"

hf_status hf_reply_beside_base(hf_reply *out, hf_request *request, hf_describe_fn describe, const void *context,
                               hf_error *error) {
    const hf_range base_range = hf_param_range(request, "base_from", "base_to");
    const bool has_range = base_range.from_ms != HF_TIME_DEFAULT || base_range.to_ms != HF_TIME_DEFAULT;
    const char *base = hf_param_text(request, "base", has_range ? hf_param_text(request, "select", "") : NULL);
    const hf_selection *selection;
    hf_status status = hf_param_selection(&selection, request, error);
    if (status) return status;
    out->json = hf_json_selection(selection);
    status = describe(out->json, selection, context, error);
    if (status || !base) return status;

    if ((status = hf_select(&selection, request->query, base, base_range, error))) return status;
    json_t *beside = hf_json_selection(selection);
    json_object_set_new(out->json, "base", beside);
    return describe(beside, selection, context, error);
}
