#include "http/route.h"

#include <math.h>

#include "base/units.h"
#include "query/memory.h"

enum { DEFAULT_INSTANCES = 20, MAX_INSTANCES = 1000, OLD_HISTOGRAM_S = 60 };
static const double NOTABLE_SHARE = 0.05, COARSE_SHARE = 0.2;

typedef struct {
    size_t limit;
    uint64_t large_bytes;
} question;

static json_t *count_json(size_t count) { return hf_json_number((double)count); }
static json_t *amount_if(bool is_known, double amount) { return hf_json_amount(is_known ? amount : NAN); }

static json_t *parts_json(const hf_resident *resident) {
    static const char *const NAMES[] = {HF_RESIDENT_NAMES};
    json_t *parts = json_array();
    for (int kind = 0; kind < HF_RESIDENT_PART_COUNT; kind++) {
        const hf_resident_part *part = &resident->parts[kind];
        const hf_interval bounds = hf_resident_bounds(resident, kind);
        // clang-format off
        json_array_append_new(parts, json_pack("{ss so so so so so so}",
            "name", NAMES[kind],
            "bytes", amount_if(part->instances, part->bytes),
            "low", amount_if(part->instances, bounds.low),
            "high", amount_if(part->instances, bounds.high),
            "share", amount_if(part->instances, part->bytes / resident->rss_bytes),
            "bytes_per_instance", amount_if(part->instances, part->bytes / (double)resident->instances),
            "instances", count_json(part->instances)));
        // clang-format on
    }
    return parts;
}

static json_t *statistics_json(const hf_memory *memory) {
    const hf_resident *resident = &memory->resident;
    const size_t known = resident->fresh + resident->stale;
    // clang-format off
    return json_pack("{so so so so so}",
        "fresh", count_json(resident->fresh),
        "stale", count_json(resident->stale),
        "missing", count_json(resident->instances - known),
        "age_seconds", amount_if(known, resident->statistics_age_s),
        "cost_share", amount_if(known, memory->cost_share));
    // clang-format on
}

static json_t *cgroup_json(const hf_memory *memory) {
    if (!memory->limit_bytes && !memory->used_bytes) return json_null();
    const double limit_bytes = (double)memory->limit_bytes, used_bytes = (double)memory->used_bytes;
    // clang-format off
    return json_pack("{ss so so so}",
        "instance", hf_instance_id_text(memory->instance->identity.instance_id).text,
        "limit_bytes", amount_if(memory->limit_bytes, limit_bytes),
        "used_bytes", amount_if(memory->used_bytes, used_bytes),
        "used_share", amount_if(memory->limit_bytes && memory->used_bytes, used_bytes / limit_bytes));
    // clang-format on
}

static json_t *fragmentation_json(const hf_free_space *space) {
    if (!space->instances) return json_null();
    // clang-format off
    return json_pack("{ss ss? so so so so so so so so so}",
        "kind", "model",
        "heap", space->heap,
        "instances", count_json(space->instances),
        "free_bytes", hf_json_amount(space->free_bytes),
        "unusable_bytes", hf_json_amount(space->unusable_bytes),
        "unusable_bytes_per_instance", hf_json_amount(space->unusable_bytes / (double)space->instances),
        "share_of_free", hf_json_amount(space->free_bytes > 0 ? space->unusable_bytes / space->free_bytes : 0),
        "share_of_rss", hf_json_amount(space->unusable_bytes / space->rss_bytes),
        "age_seconds", hf_json_amount(space->age_s),
        "count_seconds", hf_json_amount(space->count_s),
        "estimate_seconds", hf_json_amount(space->estimate_s));
    // clang-format on
}

/* Takes over `text`, which says what holds for `count` of `all` instances. */
static void warn(json_t *warnings, const char *code, size_t count, size_t all, char *text) {
    g_autofree char *scope = count < all ? g_strdup_printf("on %zu of %zu instances, ", count, all) : g_strdup("");
    if (count) json_array_append_new(warnings, json_pack("{ss ss+}", "code", code, "text", scope, text));
    g_free(text);
}

static json_t *warnings_json(const hf_memory *memory, size_t unknown) {
    const hf_resident *resident = &memory->resident;
    const hf_free_space *space = &memory->free_space;
    const size_t all = resident->instances, missing = all - resident->fresh - resident->stale;
    json_t *out = json_array();
    warn(out, "no_rss", unknown, all + unknown,
         g_strdup(
             "the resident set is unknown: the data is another tool's, the process ended before its first reading, or "
             "its uplink is in another pid namespace"));
    warn(out, "not_walked", memory->unwalked, all,
         g_strdup("glibc's free memory is among the other anonymous memory: it tells only by walking its free lists, "
                  "which HEAPFLEET_ALLOCATOR_STATS=walk allows once a process has run for 5 min per million blocks"));
    warn(out, "no_statistics", missing - memory->unwalked, all,
         g_strdup("the allocator's statistics are missing, so its free memory is among the other anonymous memory"));
    warn(out, "stale_statistics", resident->stale, all,
         g_strdup_printf("the allocator's statistics are stale (up to %s old), so free memory may be far off",
                         hf_format_duration(resident->statistics_age_s).text));
    warn(out, "untouched", resident->untouched_bytes > NOTABLE_SHARE * resident->rss_bytes ? all : 0, all,
         g_strdup_printf("about %s of the live bytes are not resident: they were never touched, or are swapped out",
                         hf_format_bytes(resident->untouched_bytes).text));
    warn(out, "shared_pages", all > 1 ? memory->forked : 0, all,
         g_strdup("pages that are shared since a fork count once for each process"));
    warn(out, "no_large_sizes", space->without_large, space->instances,
         g_strdup("the typical mix has no large size, so no free memory counts as unusable; `large` sets the limit"));
    warn(out, "coarse_histogram",
         space->coarse_bytes > COARSE_SHARE * space->free_bytes &&
                 space->coarse_bytes > NOTABLE_SHARE * space->rss_bytes
             ? all
             : 0,
         all,
         g_strdup_printf("the fragmentation estimate is rough: the sizes of %s of free blocks are only loosely known",
                         hf_format_bytes(space->coarse_bytes).text));
    warn(out, "old_histogram", space->age_s > OLD_HISTOGRAM_S ? all : 0, all,
         g_strdup_printf("the free blocks were counted up to %s ago", hf_format_duration(space->age_s).text));
    return out;
}

static void add_memory(json_t *out, const hf_memory *memory, size_t unknown, uint64_t sample_bytes) {
    const hf_resident *resident = &memory->resident;
    const hf_resident_part *parts = resident->parts;
    const hf_interval live = hf_interval_of_bytes(&resident->live, sample_bytes);
    const bool has_live = parts[HF_RESIDENT_LIVE].instances;
    const double unexplained_bytes = parts[HF_RESIDENT_OTHER_BLOCKS].bytes + parts[HF_RESIDENT_OTHER_ANONYMOUS].bytes;
    // clang-format off
    json_object_update_new(out, json_pack("{so so so so so s{so so so so} so so so so}",
        "time", hf_json_time(memory->time_ms),
        "rss_bytes", amount_if(resident->instances, resident->rss_bytes),
        "rss_bytes_per_instance", amount_if(resident->instances, resident->rss_bytes / (double)resident->instances),
        "parts", parts_json(resident),
        "unexplained_share", amount_if(resident->instances, unexplained_bytes / resident->rss_bytes),
        "live",
            "bytes", amount_if(has_live, resident->live.bytes),
            "low", amount_if(has_live, live.low),
            "high", amount_if(has_live, live.high),
            "not_resident_bytes", amount_if(has_live, resident->untouched_bytes),
        "statistics", statistics_json(memory),
        "cgroup", cgroup_json(memory),
        "fragmentation", fragmentation_json(&memory->free_space),
        "warnings", warnings_json(memory, unknown)));
    // clang-format on
}

static json_t *instance_json(const hf_memory *memory, int64_t now_ms) {
    const hf_identity *identity = &memory->instance->identity;
    // clang-format off
    json_t *out = json_pack("{ss so ss ss?}",
        "id", hf_instance_id_text(identity->instance_id).text,
        "labels", hf_json_labels(identity),
        "state", hf_state_name(hf_instance_state(memory->instance, now_ms)),
        "allocator", *identity->allocator ? identity->allocator : NULL);
    // clang-format on
    add_memory(out, memory, 0, identity->sample_bytes);
    return out;
}

static hf_status describe(json_t *out, const hf_selection *selection, const void *context, hf_error *error) {
    selection = hf_selection_prune_imports(selection, HF_LIVE_BYTES);
    json_object_update_new(out, hf_json_selection(selection));
    const question *asked = context;
    const hf_fleet_memory *fleet;
    const hf_status status = hf_memory_gather(&fleet, selection, asked->large_bytes, error);
    if (status) return status;
    const size_t count = fleet->total.resident.instances, listed = MIN(count, asked->limit);
    json_t *instances = json_array();
    for (size_t i = 0; i < listed; i++)
        json_array_append_new(instances, instance_json(&fleet->instances[i], hf_query_now_ms(selection->query)));
    json_object_set_new(out, "quality", hf_json_quality(&fleet->quality));
    add_memory(out, &fleet->total, fleet->unknown, fleet->quality.sample_bytes);
    json_object_update_new(out, json_pack("{so so so}", "large", hf_json_number((double)asked->large_bytes),
                                          "instances", instances, "omitted", count_json(count - listed)));
    return HF_OK;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    const question asked = {.limit = (size_t)hf_param_integer(request, "limit", 0, MAX_INSTANCES, DEFAULT_INSTANCES),
                            .large_bytes = hf_param_bytes(request, "large", HF_LARGE_OBJECT_BYTES)};
    return hf_reply_beside_base(out, request, describe, &asked, error);
}

const hf_route hf_route_memory = {"/api/v1/memory",
                                  HF_NAMES(HF_SELECTION_PARAMETERS, HF_BASE_PARAMETERS, "limit", "large"),
                                  .answer = answer, .role = HF_ROLE_READ};
