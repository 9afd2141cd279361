#include "http/route.h"

#include <math.h>

#include "base/clock.h"
#include "query/lifetimes.h"

enum { DEFAULT_SITES = 20, MAX_SITES = 1000, DEFAULT_SHORT_LIVED_NS = 1000000 };

typedef struct {
    const char *function;
    size_t limit;
    unsigned first_long_class;
    hf_sites *sites;
} question;

static json_t *bound_json(unsigned lifetime_class) {
    const bool exists = lifetime_class < HF_LIFETIME_CLASS_COUNT;
    return hf_json_number(exists ? (double)hf_lifetime_class_min_ns(lifetime_class) / HF_NS_PER_S : NAN);
}

static hf_tally sum_of(const hf_tally classes[HF_LIFETIME_CLASS_COUNT]) {
    hf_tally sum = {0};
    for (unsigned i = 0; i < HF_LIFETIME_CLASS_COUNT; i++) hf_tally_add(&sum, &classes[i]);
    return sum;
}

static json_t *histogram_json(const hf_tally classes[HF_LIFETIME_CLASS_COUNT]) {
    const hf_tally all = sum_of(classes);
    json_t *listed = json_array(), *median = json_null();
    double objects_so_far = 0;
    for (unsigned i = 0; i < HF_LIFETIME_CLASS_COUNT; i++) {
        const hf_tally *tally = &classes[i];
        if (hf_tally_is_empty(tally)) continue;
        objects_so_far += tally->objects;
        if (json_is_null(median) && 2 * objects_so_far >= all.objects) median = bound_json(i + 1);
        // clang-format off
        json_array_append_new(listed, json_pack("{so so so so so so}",
            "min_seconds", bound_json(i),
            "max_seconds", bound_json(i + 1),
            "objects", hf_json_amount(tally->objects),
            "bytes", hf_json_amount(tally->bytes),
            "object_share", hf_json_amount(tally->objects / all.objects),
            "byte_share", hf_json_amount(tally->bytes / all.bytes)));
        // clang-format on
    }
    return json_pack("{so so so so}", "objects", hf_json_amount(all.objects), "bytes", hf_json_amount(all.bytes),
                     "median_under_seconds", median, "classes", listed);
}

/* A range can free more than it allocates, since blocks from before it end there too. */
static json_t *short_lived_json(const hf_lifetime_site *site, const hf_lifetimes *lifetimes) {
    const hf_tally *tally = &site->short_lived, freed = sum_of(site->freed);
    const hf_interval interval = hf_interval_of_objects(tally, lifetimes->quality.sample_bytes);
    // clang-format off
    return json_pack("{so so so so so so so}",
        "objects", hf_json_amount(tally->objects),
        "low", hf_json_amount(interval.low),
        "high", hf_json_amount(interval.high),
        "bytes", hf_json_amount(tally->bytes),
        "object_share", hf_json_amount(tally->objects / fmax(site->allocated.objects, freed.objects)),
        "byte_share", hf_json_amount(tally->bytes / fmax(site->allocated.bytes, freed.bytes)),
        "objects_per_second", hf_json_amount(tally->objects / lifetimes->instance_seconds));
    // clang-format on
}

static void describe_site(json_t *out, const hf_lifetime_site *site, const hf_lifetimes *lifetimes) {
    const bool is_known = lifetimes->quality.instances;
    // clang-format off
    json_object_update_new(out, json_pack("{so so so so so}",
        "alloc_objects", hf_json_amount(is_known ? site->allocated.objects : NAN),
        "alloc_bytes", hf_json_amount(is_known ? site->allocated.bytes : NAN),
        "short_lived", is_known ? short_lived_json(site, lifetimes) : json_null(),
        "freed", is_known ? histogram_json(site->freed) : json_null(),
        "live", lifetimes->aged_instances ? histogram_json(site->live) : json_null()));
    // clang-format on
}

static hf_status describe(json_t *out, const hf_selection *selection, const void *context, hf_error *error) {
    const question *asked = context;
    const hf_lifetimes *lifetimes;
    const hf_status status =
        hf_lifetimes_gather(&lifetimes, selection, asked->sites, asked->function, asked->first_long_class, error);
    if (status) return status;

    if (selection->count && !lifetimes->quality.instances)
        json_object_set_new(out, "note",
                            json_string(lifetimes->quality.warned_instances
                                            ? HF_BLIND_NOTE
                                            : "only other tools' profiles are selected, and they tell no lifetimes"));
    else if (selection->count && asked->function && !lifetimes->site_count)
        json_object_set_new(out, "note",
                            json_sprintf("no function named \"%s\" allocates itself here", asked->function));
    json_t *sites = json_array();
    for (size_t i = 0; i < MIN(lifetimes->site_count, asked->limit); i++) {
        json_t *site = hf_json_frame(lifetimes->sites[i]->frame);
        describe_site(site, lifetimes->sites[i], lifetimes);
        json_array_append_new(sites, site);
    }
    // clang-format off
    json_object_update_new(out, json_pack("{ss? so so sI}",
        "function", asked->function,
        "threshold_seconds", bound_json(asked->first_long_class),
        "quality", hf_json_quality(&lifetimes->quality),
        "live_instances", (json_int_t)lifetimes->aged_instances));
    // clang-format on
    describe_site(out, &lifetimes->all, lifetimes);
    json_object_update_new(out, json_pack("{so sI}", "sites", sites, "omitted",
                                          (json_int_t)(lifetimes->site_count - json_array_size(sites))));
    return HF_OK;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_site_options site_options = hf_param_site_options(request);
    const int64_t threshold_ns = hf_param_duration_ns(request, "threshold", DEFAULT_SHORT_LIVED_NS);
    const question asked = {.function = hf_param_text(request, "function", NULL),
                            .limit = (size_t)hf_param_integer(request, "limit", 1, MAX_SITES, DEFAULT_SITES),
                            .first_long_class = hf_lifetime_class_of((uint64_t)threshold_ns),
                            .sites = hf_sites_new(request->query, &site_options)};
    if (!asked.first_long_class) return hf_fail(error, HF_ERR_MALFORMED, "`threshold` must be at least 1us");
    return hf_reply_beside_base(out, request, describe, &asked, error);
}

const hf_route hf_route_lifetimes = {
    "/api/v1/lifetimes",
    HF_NAMES(HF_SELECTION_PARAMETERS, HF_BASE_PARAMETERS, "function", "threshold", "limit", HF_SITE_PARAMETERS),
    .answer = answer, .role = HF_ROLE_READ};
