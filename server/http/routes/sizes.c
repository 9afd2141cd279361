#include "http/route.h"

#include <math.h>

#include "query/mixes.h"
#include "query/sizes.h"
#include "summary/interval.h"

enum { DEFAULT_SIZES = 20, CLASSES_PER_DOUBLING = 4, FIRST_GEOMETRIC_CLASS = 9 };

typedef struct {
    const char *function;
    size_t limit;
    unsigned stride; /* How many classes of the ladder make one of the answer's. */
    uint64_t large_bytes;
    hf_sites *sites;
} question;

/* A share of nothing is not known. */
static json_t *share_json(const hf_mix *mix, const hf_profile *shares, uint64_t first, uint64_t last) {
    double share = 0;
    for (uint64_t key = first; key <= last; key++) share += hf_mix_share(shares, key);
    return hf_json_amount(mix->volume_bytes > 0 ? share : NAN);
}

static void set_shares(json_t *out, double share, const hf_mix *mix, uint64_t first, uint64_t last) {
    json_object_update_new(out, json_pack("{so so so}", "share", hf_json_amount(share), "typical_share",
                                          share_json(mix, &mix->typical, first, last), "current_share",
                                          share_json(mix, &mix->current, first, last)));
}

static json_t *rounding_json(const hf_tally *tally) { return hf_json_amount(tally->usable_bytes - tally->bytes); }

static hf_tally sum_classes(const hf_sizes *sizes, unsigned first, unsigned last) {
    hf_tally sum = {0};
    for (unsigned i = first; i <= last; i++) hf_tally_add(&sum, &sizes->classes[i]);
    return sum;
}

/* Coarser classes still end on powers of two, and the sizes up to 8 then share one. */
static json_t *classes_json(const hf_sizes *sizes, const hf_mix *mix, unsigned stride, double all_bytes) {
    json_t *classes = json_array();
    for (unsigned first = 0, last; first < HF_SIZE_CLASS_COUNT; first = last + 1) {
        last = MIN(first + (first || stride == 1 ? stride : FIRST_GEOMETRIC_CLASS), HF_SIZE_CLASS_COUNT) - 1;
        const hf_tally tally = sum_classes(sizes, first, last);
        if (hf_tally_is_empty(&tally)) continue;
        const hf_interval interval = hf_interval_of_bytes(&tally, sizes->quality.sample_bytes);
        // clang-format off
        json_t *row = json_pack("{so so so so so so so}",
            "min", hf_json_number((double)hf_size_class_min(first)),
            "max", hf_json_number((double)hf_size_class_max(last)),
            "objects", hf_json_amount(tally.objects),
            "bytes", hf_json_amount(tally.bytes),
            "low", hf_json_amount(interval.low),
            "high", hf_json_amount(interval.high),
            "rounding_bytes", rounding_json(&tally));
        // clang-format on
        set_shares(row, tally.bytes / all_bytes, mix, first, last);
        json_array_append_new(classes, row);
    }
    return classes;
}

static int most_bytes_first(const void *left, const void *right) {
    const double a = json_number_value(json_object_get(*(json_t *const *)left, "bytes"));
    const double b = json_number_value(json_object_get(*(json_t *const *)right, "bytes"));
    return (a < b) - (a > b);
}

/* Classes travel as exact counters, so their ranks have no sketch's error. */
static json_t *top_classes_json(const json_t *classes, uint64_t least_bytes, size_t limit) {
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(classes); i++)
        if (json_number_value(json_object_get(json_array_get(classes, i), "max")) >= (double)least_bytes)
            g_ptr_array_add(ranked, json_array_get(classes, i));
    g_ptr_array_sort(ranked, most_bytes_first);
    json_t *top = json_array();
    for (size_t i = 0; i < MIN(ranked->len, limit); i++) json_array_append(top, ranked->pdata[i]);
    return top;
}

/* The first `limit` sizes of at least `least_bytes`. The others of that size raise the floor. */
static hf_sketch_list cut_sketch(const hf_sketch_list *list, uint64_t least_bytes, size_t limit) {
    hf_sketch_list cut = {g_new(hf_sketch_item, limit), 0, list->floor_bytes};
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].size_bytes < least_bytes) continue;
        if (cut.count < limit)
            cut.items[cut.count++] = list->items[i];
        else
            cut.floor_bytes = MAX(cut.floor_bytes, list->items[i].bytes);
    }
    return cut;
}

/* A rank is certain when no size after it, listed or not, could weigh more than its lower bound, and no size before it
 * could weigh less than its upper one. Blocks of unknown size could all be of any one. */
static json_t *sketch_json(const hf_sketch_list *list, const hf_mix *mix, double all_bytes, uint64_t unsized_bytes) {
    json_t *items = json_array();
    uint64_t rival_bytes = list->floor_bytes;
    for (size_t i = list->count; i--;) {
        const hf_sketch_item *item = &list->items[i], *before = i ? item - 1 : NULL;
        const uint64_t least_bytes = item->bytes - item->error_bytes;
        const bool certain = least_bytes >= rival_bytes + unsized_bytes &&
                             (!before || before->bytes - before->error_bytes >= item->bytes + unsized_bytes);
        json_t *row = json_pack("{so so so sb}", "size", hf_json_number((double)item->size_bytes), "bytes",
                                hf_json_number((double)item->bytes), "error", hf_json_number((double)item->error_bytes),
                                "certain", certain);
        set_shares(row, (double)least_bytes / all_bytes, mix, item->size_bytes, item->size_bytes);
        json_array_insert_new(items, 0, row);
        rival_bytes = MAX(rival_bytes, item->bytes);
    }
    return items;
}

static hf_status describe(json_t *out, const hf_selection *selection, const void *context, hf_error *error) {
    selection = hf_selection_prune_imports(selection, HF_ALLOC_BYTES);
    json_object_update_new(out, hf_json_selection(selection));
    const question *asked = context;
    const hf_sizes *sizes;
    const hf_mixes *mixes;
    hf_status status = hf_sizes_gather(&sizes, selection, asked->sites, asked->function, HF_MAX_SKETCH_ITEMS, error);
    if (!status) status = hf_mixes_gather(&mixes, selection, asked->sites, asked->function, error);
    if (status) return status;

    hf_tally all = sum_classes(sizes, 0, HF_SIZE_CLASS_COUNT - 1);
    const bool is_known = sizes->quality.instances && !(hf_tally_is_empty(&all) && sizes->unsized_bytes > 0);
    const uint64_t unsized_bytes = (uint64_t)fmin(sizes->unsized_bytes, 0x1p62);
    const bool has_sketches = is_known && sizes->has_sketches;
    if (!is_known) all.bytes = all.objects = NAN;
    json_t *classes = classes_json(sizes, &mixes->classes, asked->stride, all.bytes);
    const hf_sketch_list top = cut_sketch(&sizes->sizes, 0, asked->limit);
    const hf_sketch_list large =
        cut_sketch(asked->large_bytes < HF_LARGE_OBJECT_BYTES ? &sizes->sizes : &sizes->large_sizes, asked->large_bytes,
                   asked->limit);
    if (selection->count && !is_known)
        json_object_set_new(
            out, "note",
            json_string(sizes->quality.instances ? "the selected files tell no sizes of blocks" : HF_BLIND_NOTE));
    else if (asked->function && selection->count && !json_array_size(classes))
        json_object_set_new(out, "note",
                            json_sprintf("no function named \"%s\" allocates itself here", asked->function));
    // clang-format off
    json_object_update_new(out, json_pack("{ss? so so so so so so so so sO so so so so so so}",
        "function", asked->function,
        "ratio", hf_json_amount(exp2((double)asked->stride / CLASSES_PER_DOUBLING)),
        "large", hf_json_number((double)asked->large_bytes),
        "round_seconds", hf_json_number(selection->count ? (double)mixes->round_ms / 1000 : NAN),
        "quality", hf_json_quality(&sizes->quality),
        "bytes", hf_json_amount(all.bytes),
        "objects", hf_json_amount(all.objects),
        "rounding_bytes", rounding_json(&all),
        "unsized_bytes", hf_json_amount(sizes->quality.instances ? sizes->unsized_bytes : NAN),
        "classes", classes,
        "top_classes", top_classes_json(classes, 0, asked->limit),
        "large_classes", top_classes_json(classes, asked->large_bytes, asked->limit),
        "top_sizes", sketch_json(&top, &mixes->sizes, all.bytes, unsized_bytes),
        "unlisted_bytes", hf_json_number(has_sketches ? (double)top.floor_bytes : NAN),
        "large_sizes", sketch_json(&large, &mixes->sizes, all.bytes, unsized_bytes),
        "unlisted_large_bytes", hf_json_number(has_sketches ? (double)large.floor_bytes : NAN)));
    // clang-format on
    json_decref(classes);
    g_free(top.items);
    g_free(large.items);
    return HF_OK;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const hf_site_options site_options = hf_param_site_options(request);
    const double ratio = hf_param_number(request, "ratio", 1, 1024, 1);
    const question asked = {.function = hf_param_text(request, "function", NULL),
                            .limit = (size_t)hf_param_integer(request, "limit", 1, HF_MAX_SKETCH_ITEMS, DEFAULT_SIZES),
                            .stride = (unsigned)MAX(1, lround(CLASSES_PER_DOUBLING * log2(ratio))),
                            .large_bytes = hf_param_bytes(request, "large", HF_LARGE_OBJECT_BYTES),
                            .sites = hf_sites_new(request->query, &site_options)};
    return hf_reply_beside_base(out, request, describe, &asked, error);
}

const hf_route hf_route_sizes = {
    "/api/v1/sizes",
    HF_NAMES(HF_SELECTION_PARAMETERS, HF_BASE_PARAMETERS, "function", "limit", "ratio", "large", HF_SITE_PARAMETERS),
    .answer = answer, .role = HF_ROLE_READ};
