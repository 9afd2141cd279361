/* What each service has of the things that are limited. */
#include "store/internal.h"

#include <inttypes.h>

/* Counters of a service, beside those of its tables. The values are stored. */
enum { REMOVED_INSTANCES = 256, STACKS_DAY, STACKS_BEFORE_THAT_DAY };

static hf_status get_counter(uint64_t *out, hf_view *view, uint32_t service, unsigned which, hf_error *error) {
    const hf_key key = hf_key_in_service(service, which);
    return hf_db_get_number(out, view, HF_TABLE_COUNTERS, &key, error);
}

static hf_status put_counter(hf_writer *writer, uint32_t service, unsigned which, uint64_t value, hf_error *error) {
    const hf_key key = hf_key_in_service(service, which);
    return hf_db_put_number(writer, HF_TABLE_COUNTERS, &key, value, error);
}

hf_status hf_quota_count_instances(uint64_t *out, hf_view *view, uint32_t service, hf_error *error) {
    uint64_t removed = 0;
    hf_status status = get_counter(out, view, service, HF_TABLE_IDENTITIES, error);
    if (!status) status = get_counter(&removed, view, service, REMOVED_INSTANCES, error);
    *out -= removed;
    return status;
}

hf_status hf_quota_return_instance(hf_writer *writer, uint32_t service, hf_error *error) {
    uint64_t removed;
    const hf_status status = get_counter(&removed, &writer->view, service, REMOVED_INSTANCES, error);
    return status ? status : put_counter(writer, service, REMOVED_INSTANCES, removed + 1, error);
}

hf_status hf_view_admit(hf_view *view, const hf_bounds *bounds, const hf_instance *instance, hf_error *error) {
    const uint64_t limit = instance->service ? bounds->instances : bounds->services;
    if (!limit || instance->number) return HF_OK;
    hf_extent held = {0};
    const hf_status status = instance->service ? hf_quota_count_instances(&held.count, view, instance->service, error)
                                               : hf_db_measure(&held, view, HF_TABLE_SERVICES, error);
    if (status || held.count < limit) return status;
    if (instance->service)
        return hf_fail(error, HF_ERR_LIMIT,
                       "the service \"%s\" has reached the server's --max-instances of %" PRIu64
                       "; there is room for more once its oldest have expired",
                       instance->identity.service, limit);
    return hf_fail(error, HF_ERR_LIMIT,
                   "there is no room for the service \"%s\": the server has reached its --max-services of %" PRIu64
                   "; raise that, or use `heapfleet delete`",
                   instance->identity.service, limit);
}

hf_status hf_writer_admit(hf_writer *writer, const hf_instance *instance, hf_error *error) {
    if (writer->admits_all) return HF_OK;
    if (g_hash_table_contains(writer->held_services, GUINT_TO_POINTER(instance->service)))
        return hf_fail(
            error, HF_ERR_LIMIT,
            "the store is near the server's --max-disk, and the service \"%s\" is among those that take the most of it",
            instance->identity.service);
    const hf_status status = hf_view_admit(&writer->view, &writer->bounds, instance, error);
    return status ? status : hf_claims_admit(writer, instance, error);
}

hf_status hf_writer_stack_room(int64_t *out, hf_writer *writer, uint32_t service, hf_error *error) {
    *out = writer->bounds.new_stacks ? (int64_t)writer->bounds.new_stacks : INT64_MAX;
    if (!writer->bounds.new_stacks || !service) return HF_OK;
    uint64_t day = 0, before = 0, given = 0;
    hf_status status = get_counter(&given, &writer->view, service, HF_TABLE_STACKS, error);
    if (!status) status = get_counter(&day, &writer->view, service, STACKS_DAY, error);
    if (!status && day != (uint64_t)writer->today_ms) {
        status = put_counter(writer, service, STACKS_DAY, (uint64_t)writer->today_ms, error);
        return status ? status : put_counter(writer, service, STACKS_BEFORE_THAT_DAY, given, error);
    }
    if (!status) status = get_counter(&before, &writer->view, service, STACKS_BEFORE_THAT_DAY, error);
    *out -= (int64_t)(given - before);
    return status;
}
