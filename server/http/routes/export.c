/* A selection as a file of another tool's format. Each format has a function here, and its writer in formats/. */
#include "http/route.h"

#include "formats/massif.h"
#include "query/timeline.h"

typedef hf_status (*export_fn)(hf_reply *out, hf_request *request, hf_sites *sites, hf_error *error);

static hf_status export_massif(hf_reply *out, hf_request *request, hf_sites *sites, hf_error *error) {
    const hf_axis axis = hf_param_enum(request, "axis", HF_NAMES(HF_AXIS_NAMES), HF_AXIS_TIME);
    const hf_call_tree_options tree_options = {.from_allocators = true,
                                               .by_line = true,
                                               .min_share =
                                                   hf_param_number(request, "min_share", 0, 1, HF_DEFAULT_MIN_SHARE)};
    const hf_selection *selection;
    const hf_timeline *timeline;
    hf_status status = hf_param_selection(&selection, request, error);
    if (!status) status = hf_timeline_gather(&timeline, selection, axis, sites, tree_options, error);
    if (status) return status;
    if (!timeline->instance) return hf_fail(error, HF_ERR_NOT_FOUND, "%s", timeline->why_none);
    const hf_identity *identity = &timeline->instance->identity;
    out->body = hf_massif_write(identity, hf_instance_id_text(identity->instance_id).text, timeline->axis,
                                timeline->points, timeline->count);
    out->content_type = "text/plain; charset=utf-8";
    return HF_OK;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    static const char *const FORMATS[] = {"massif", NULL};
    static const export_fn EXPORTS[] = {export_massif};
    hf_param_required(request, "format");
    const export_fn export = EXPORTS[hf_param_enum(request, "format", FORMATS, 0)];
    const hf_site_options site_options = hf_param_site_options(request);
    const hf_status status = hf_param_instance(request, error);
    return status ? status : export(out, request, hf_sites_new(request->query, &site_options), error);
}

const hf_route hf_route_export = {
    "/api/v1/export", HF_NAMES("format", "instance", HF_SELECTION_PARAMETERS, "axis", "min_share", HF_SITE_PARAMETERS),
    .answer = answer};
