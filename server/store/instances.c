/* Services, releases and instances. An instance's identity and its progress are separate records, since only the small
 * one changes with each push. */
#include "store/merged.h"

static void put_identity(GByteArray *out, const hf_instance *instance) {
    const hf_identity *identity = &instance->identity;
    hf_put_varint(out, instance->release);
    g_byte_array_append(out, identity->instance_id, HF_INSTANCE_ID_BYTES);
    g_byte_array_append(out, identity->parent_id, HF_INSTANCE_ID_BYTES);
    hf_put_text(out, identity->service);
    hf_put_text(out, identity->version);
    hf_put_text(out, identity->allocator);
    hf_put_text(out, identity->warning);
    hf_put_varint(out, identity->sample_bytes);
    hf_put_signed(out, identity->start_unix_ns);
    hf_put_varint(out, identity->push_interval_ns);
    hf_put_varint(out, identity->pid);
    hf_put_varint(out, identity->imported);
    hf_put_varint(out, identity->lacks);
    hf_put_varint(out, identity->label_count);
    for (size_t i = 0; i < identity->label_count; i++) {
        hf_put_text(out, identity->labels[i].name);
        hf_put_text(out, identity->labels[i].value);
    }
}

void hf_instance_take_identity(hf_instance *instance, hf_bytes *in) {
    hf_identity *identity = &instance->identity;
    instance->release = (uint32_t)hf_take_varint(in);
    const uint8_t *ids = hf_take_raw(in, 2 * HF_INSTANCE_ID_BYTES);
    if (!ids) return;
    memcpy(identity->instance_id, ids, HF_INSTANCE_ID_BYTES);
    memcpy(identity->parent_id, ids + HF_INSTANCE_ID_BYTES, HF_INSTANCE_ID_BYTES);
    identity->service = hf_take_text(in);
    identity->version = hf_take_text(in);
    identity->allocator = hf_take_text(in);
    identity->warning = hf_take_text(in);
    identity->sample_bytes = hf_take_varint(in);
    identity->start_unix_ns = hf_take_signed(in);
    identity->push_interval_ns = hf_take_varint(in);
    identity->pid = (uint32_t)hf_take_varint(in);
    identity->imported = hf_take_varint(in);
    identity->lacks = (uint32_t)hf_take_varint(in);
    identity->label_count = hf_take_count(in, HF_MAX_LABELS);
    for (size_t i = 0; i < identity->label_count; i++) {
        identity->labels[i].name = hf_take_text(in);
        identity->labels[i].value = hf_take_text(in);
    }
}

/* The progress's plain fields, in stored order. */
#define PROGRESS_TIMES(p)                                                                                              \
    {                                                                                                                  \
        &(p)->start_ms, &(p)->first_end_ms, &(p)->end_ms, &(p)->birth_ms, &(p)->heard_ms, &(p)->skew_ms, &(p)->due_ms, \
            &(p)->rolled_ms[HF_LEVEL_MINUTE], &(p)->rolled_ms[HF_LEVEL_HOUR], &(p)->rolled_ms[HF_LEVEL_DAY]            \
    }
#define PROGRESS_COUNTS(p)                                                                                             \
    {                                                                                                                  \
        &(p)->start_age_ns, &(p)->first_end_age_ns, &(p)->end_age_ns, &(p)->last_sequence, &(p)->missing_sequences,    \
            &(p)->head.segment                                                                                         \
    }

static void put_progress(GByteArray *out, const hf_progress *progress) {
    const int64_t *const times[] = PROGRESS_TIMES(progress);
    const uint64_t *const counts[] = PROGRESS_COUNTS(progress);
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) hf_put_signed(out, *times[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) hf_put_varint(out, *counts[i]);
    hf_put_varint(out, progress->head.offset);
    hf_put_varint(out, progress->exited);
    hf_put_varint(out, progress->has_peak);
    hf_put_real(out, progress->peak_bytes);
    hf_put_varint(out, progress->gap_count);
    for (size_t i = 0; i < progress->gap_count; i++) {
        hf_put_varint(out, progress->gaps[i].first);
        hf_put_varint(out, progress->gaps[i].last);
    }
    hf_put_signed(out, progress->met_ms);
    hf_put_varint(out, progress->rollup_bytes);
    hf_put_varint(out, progress->has_folded_live);
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) hf_put_signed(out, progress->gone_ms[level]);
    if (!progress->gone_ms[HF_LEVEL_DAY]) return;
#define X(field) hf_put_varint(out, progress->expired_loss.field);
    HF_EACH_LOSS(X)
#undef X
}

void hf_instance_take_progress(hf_progress *progress, hf_bytes *in) {
    int64_t *const times[] = PROGRESS_TIMES(progress);
    uint64_t *const counts[] = PROGRESS_COUNTS(progress);
    *progress = (hf_progress){0};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) *times[i] = hf_take_signed(in);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) *counts[i] = hf_take_varint(in);
    progress->head.offset = (uint32_t)hf_take_varint(in);
    progress->exited = hf_take_varint(in);
    progress->has_peak = hf_take_varint(in);
    progress->peak_bytes = hf_take_real(in);
    progress->gap_count = (uint32_t)hf_take_count(in, HF_MAX_SEQUENCE_GAPS);
    for (size_t i = 0; i < progress->gap_count; i++) {
        progress->gaps[i].first = hf_take_varint(in);
        progress->gaps[i].last = hf_take_varint(in);
    }
    if (!in->left_bytes) return;
    progress->met_ms = hf_take_signed(in);
    progress->rollup_bytes = hf_take_varint(in);
    progress->has_folded_live = hf_take_varint(in);
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++) progress->gone_ms[level] = hf_take_signed(in);
#define X(field) progress->expired_loss.field = in->left_bytes ? hf_take_varint(in) : 0;
    HF_EACH_LOSS(X)
#undef X
}

typedef struct {
    hf_service_fn visit_service;
    hf_instance_fn visit_instance;
    void *context;
    hf_error *error;
} walk;

static hf_status visit_service(void *context, const MDB_val *key, hf_bytes record) {
    const walk *services = context;
    g_autofree char *name = g_strndup(key->mv_data, key->mv_size);
    return services->visit_service(services->context, (uint32_t)hf_take_varint(&record), name);
}

hf_status hf_view_each_service(hf_view *view, hf_service_fn visit, void *context, hf_error *error) {
    if (view->merged) return hf_merged_each_service(view->merged, visit, context);
    const hf_key first = hf_key_of("\x01", 1), last = hf_key_of("\xff", 1); /* Around all of UTF-8. */
    return hf_db_each(view, HF_TABLE_SERVICES, &first, &last, visit_service,
                      &(walk){.visit_service = visit, .context = context}, error);
}

hf_status hf_view_find_service(uint32_t *out, hf_view *view, const char *name, hf_error *error) {
    const size_t name_bytes = strlen(name);
    *out = 0;
    if (!name_bytes || name_bytes > HF_MAX_LABEL_VALUE_BYTES) return HF_OK;
    const hf_key key = hf_key_of(name, name_bytes);
    uint64_t number;
    const hf_status status = hf_db_get_number(&number, view, HF_TABLE_SERVICES, &key, error);
    *out = (uint32_t)number;
    return status;
}

static hf_status visit_instance(void *context, const MDB_val *key, hf_bytes record) {
    const walk *instances = context;
    hf_instance instance;
    instance.service = (uint32_t)hf_key_number_at(key, 0, 4);
    instance.number = hf_key_number_at(key, 4, 8);
    hf_instance_take_progress(&instance.progress, &record);
    const hf_status status = hf_db_require(HF_OK, &record, "an instance's progress", instances->error);
    return status ? status : instances->visit_instance(instances->context, &instance);
}

hf_status hf_view_each_instance(hf_view *view, uint32_t service, hf_instance_fn visit, void *context, hf_error *error) {
    if (view->merged) return hf_merged_each_instance(view->merged, service, visit, context, error);
    const hf_key first = hf_key_in_service(service, 0), last = hf_key_in_service(service, UINT64_MAX);
    return hf_db_each(view, HF_TABLE_PROGRESS, &first, &last, visit_instance,
                      &(walk){.visit_instance = visit, .context = context, .error = error}, error);
}

hf_status hf_view_identify(hf_view *view, hf_instance *instance, hf_error *error) {
    if (view->merged) return hf_merged_identify(view->merged, instance);
    const hf_key key = hf_key_in_service(instance->service, instance->number);
    hf_bytes record;
    const hf_status status = hf_db_get(&record, view, HF_TABLE_IDENTITIES, &key, error);
    hf_instance_take_identity(instance, &record);
    return hf_db_require(status, &record, "an instance's identity", error);
}

hf_status hf_instance_load(hf_instance *out, hf_view *view, uint32_t service, uint64_t number, hf_error *error) {
    const hf_key key = hf_key_in_service(service, number);
    hf_bytes record;
    out->service = service;
    out->number = number;
    hf_status status = hf_db_get(&record, view, HF_TABLE_PROGRESS, &key, error);
    hf_instance_take_progress(&out->progress, &record);
    status = hf_db_require(status, &record, "an instance's progress", error);
    return status ? status : hf_view_identify(view, out, error);
}

hf_status hf_instance_load_next(hf_instance *out, hf_key *key, hf_view *view, hf_error *error) {
    hf_bytes record;
    const hf_status status = hf_db_get_next(&record, key, view, HF_TABLE_PROGRESS, HF_SERVICE_KEY_BYTES, error);
    if (status) return status;
    out->service = (uint32_t)hf_key_number(key, 0, HF_SERVICE_KEY_BYTES);
    out->number = hf_key_number(key, HF_SERVICE_KEY_BYTES, 8);
    hf_instance_take_progress(&out->progress, &record);
    return hf_db_require(HF_OK, &record, "an instance's progress", error);
}

hf_status hf_view_find_instance(hf_instance *out, hf_view *view, const uint8_t id[HF_INSTANCE_ID_BYTES],
                                hf_error *error) {
    if (view->merged) return hf_merged_find_instance(out, view->merged, id, error);
    const hf_key key = hf_key_of(id, HF_INSTANCE_ID_BYTES);
    hf_bytes record;
    hf_status status = hf_db_get(&record, view, HF_TABLE_INSTANCE_IDS, &key, error);
    if (status) return status;
    const uint32_t service = (uint32_t)hf_take_varint(&record);
    const hf_key service_key = hf_key_in_service(service, 0);
    uint64_t is_deleted;
    status = hf_db_get_number(&is_deleted, view, HF_TABLE_DELETED, &service_key, error);
    if (status || is_deleted) return status ? status : HF_ERR_NOT_FOUND;
    return hf_instance_load(out, view, service, hf_take_varint(&record), error);
}

hf_status hf_instance_save_progress(hf_writer *writer, const hf_instance *instance, hf_error *error) {
    const hf_key key = hf_key_in_service(instance->service, instance->number);
    put_progress(hf_db_record(writer), &instance->progress);
    return hf_db_put(writer, HF_TABLE_PROGRESS, &key, writer->record, error);
}

static hf_status intern(uint32_t *out, hf_writer *writer, hf_table table, const hf_key *key, hf_error *error) {
    uint64_t number;
    hf_status status = hf_db_get_number(&number, &writer->view, table, key, error);
    if (!status && !number) {
        status = hf_db_next_number(&number, writer, table, 0, error);
        if (!status) status = hf_db_put_number(writer, table, key, number, error);
    }
    *out = (uint32_t)number;
    return status;
}

static hf_status number_instance(hf_writer *writer, hf_instance *instance, hf_error *error) {
    const hf_identity *identity = &instance->identity;
    hf_key key = hf_key_of(identity->service, strlen(identity->service));
    hf_status status = intern(&instance->service, writer, HF_TABLE_SERVICES, &key, error);
    key = hf_key_of_name(instance->service, identity->version);
    if (!status) status = intern(&instance->release, writer, HF_TABLE_RELEASES, &key, error);
    if (!status) status = hf_db_next_number(&instance->number, writer, HF_TABLE_IDENTITIES, instance->service, error);
    /* Opens a new service's first day, so that this push's stacks count in it. */
    if (!status && instance->number == 1)
        status = hf_writer_stack_room(&(int64_t){0}, writer, instance->service, error);
    if (status) return status;
    key = hf_key_of(identity->instance_id, HF_INSTANCE_ID_BYTES);
    hf_put_varint(hf_db_record(writer), instance->service);
    hf_put_varint(writer->record, instance->number);
    return hf_db_put(writer, HF_TABLE_INSTANCE_IDS, &key, writer->record, error);
}

hf_status hf_writer_put_identity(hf_writer *writer, hf_instance *instance, hf_error *error) {
    const hf_status status = instance->number ? HF_OK : number_instance(writer, instance, error);
    if (status) return status;
    const hf_key key = hf_key_in_service(instance->service, instance->number);
    put_identity(hf_db_record(writer), instance);
    return hf_db_put(writer, HF_TABLE_IDENTITIES, &key, writer->record, error);
}

hf_status hf_writer_delete_service(uint64_t *out_instances, hf_writer *writer, const char *name, hf_error *error) {
    uint32_t service;
    hf_status status = hf_view_find_service(&service, &writer->view, name, error);
    if (status) return status;
    if (!service) return hf_fail(error, HF_ERR_NOT_FOUND, "there is no service \"%.256s\"", name);
    const hf_key name_key = hf_key_of(name, strlen(name)), key = hf_key_in_service(service, 0);
    status = hf_quota_count_instances(out_instances, &writer->view, service, error);
    if (!status) status = hf_db_delete(writer, HF_TABLE_SERVICES, &name_key, error);
    return status ? status : hf_db_put_number(writer, HF_TABLE_DELETED, &key, 1, error);
}
