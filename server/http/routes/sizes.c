#include "http/route.h"

#include "query/sizes.h"
#include "summary/interval.h"

enum { DEFAULT_SIZES = 20 };

static json_t *classes_json(const hf_sizes *sizes) {
    json_t *classes = json_array();
    for (unsigned i = 0; i < HF_SIZE_CLASS_COUNT; i++) {
        const hf_tally *tally = &sizes->classes[i];
        if (hf_tally_is_empty(tally)) continue;
        const hf_interval interval = hf_interval_of_bytes(tally, sizes->quality.sample_bytes);
        json_array_append_new(classes,
                              json_pack("{so so so so so so}", "min", hf_json_number((double)hf_size_class_min(i)),
                                        "max", hf_json_number((double)hf_size_class_max(i)), "objects",
                                        hf_json_amount(tally->objects), "bytes", hf_json_amount(tally->bytes), "low",
                                        hf_json_amount(interval.low), "high", hf_json_amount(interval.high)));
    }
    return classes;
}

/* A rank is certain when no size after it, listed or not, could weigh more than its lower bound, and no size before it
 * could weigh less than its upper one. */
static json_t *sketch_json(const hf_sketch_list *list) {
    json_t *items = json_array();
    uint64_t rival_bytes = list->floor_bytes;
    for (size_t i = list->count; i--;) {
        const hf_sketch_item *item = &list->items[i], *before = i ? item - 1 : NULL;
        const bool certain = item->bytes - item->error_bytes >= rival_bytes &&
                             (!before || before->bytes - before->error_bytes >= item->bytes);
        json_array_insert_new(items, 0,
                              json_pack("{so so so sb}", "size", hf_json_number((double)item->size_bytes), "bytes",
                                        hf_json_number((double)item->bytes), "error",
                                        hf_json_number((double)item->error_bytes), "certain", certain));
        rival_bytes = MAX(rival_bytes, item->bytes);
    }
    return items;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const char *function = hf_param_text(request, "function", NULL);
    const size_t limit = (size_t)hf_param_integer(request, "limit", 1, HF_MAX_SKETCH_ITEMS, DEFAULT_SIZES);
    const hf_site_options site_options = hf_param_site_options(request);
    const hf_selection *selection;
    const hf_sizes *sizes;
    hf_status status = hf_param_selection(&selection, request, error);
    if (!status)
        status =
            hf_sizes_gather(&sizes, selection, hf_sites_new(request->query, &site_options), function, limit, error);
    if (status) return status;

    json_t *classes = classes_json(sizes);
    out->json = hf_json_selection(selection);
    if (function && selection->count && !json_array_size(classes))
        json_object_set_new(out->json, "note",
                            json_sprintf("no function named \"%s\" allocates itself here", function));
    // clang-format off
    json_object_update_new(out->json, json_pack("{ss? so so so so so so}",
        "function", function,
        "quality", hf_json_quality(&sizes->quality),
        "classes", classes,
        "top_sizes", sketch_json(&sizes->sizes),
        "unlisted_bytes", function ? json_null() : hf_json_number((double)sizes->sizes.floor_bytes),
        "large_sizes", sketch_json(&sizes->large_sizes),
        "unlisted_large_bytes", function ? json_null() : hf_json_number((double)sizes->large_sizes.floor_bytes)));
    // clang-format on
    return HF_OK;
}

const hf_route hf_route_sizes = {
    "/api/v1/sizes", HF_NAMES(HF_SELECTION_PARAMETERS, "function", "limit", HF_SITE_PARAMETERS), .answer = answer};
