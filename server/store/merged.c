/* A merged view's services, releases and instances. A service's are fetched from every source when first needed. */
#include "store/merged.h"

static void free_service(void *owned) {
    hf_merged_service *service = owned;
    g_clear_pointer(&service->instances, g_array_unref);
    g_hash_table_unref(service->row_labels);
    g_free(service);
}

void hf_merged_free(hf_merged *merged) {
    for (hf_merged_source *source = merged->sources; source < merged->sources + merged->source_count; source++) {
        g_hash_table_unref(source->services);
        g_hash_table_unref(source->mixed_releases);
        hf_id_map_fini(&source->stacks, NULL);
        hf_id_map_fini(&source->locations, NULL);
    }
    g_free(merged->sources);
    g_ptr_array_unref(merged->services);
    g_hash_table_unref(merged->by_id);
    g_ptr_array_unref(merged->kept);
    g_string_chunk_free(merged->texts);
    hf_merged_table_fini(&merged->stacks);
    hf_merged_table_fini(&merged->locations);
    hf_merged_cache_free(merged->cache);
    g_free(merged);
}

static hf_status fetch_services(hf_merged *merged, unsigned source, GHashTable *by_name, hf_error *error) {
    hf_bytes in;
    const hf_status status = hf_merged_fetch(&in, merged, source, &(hf_errand){.kind = HF_ERRAND_SERVICES}, error);
    while (!status && in.left_bytes && !in.damaged) {
        const uint32_t local = (uint32_t)hf_take_varint(&in);
        const char *name = hf_take_text(&in);
        hf_merged_service *service = g_hash_table_lookup(by_name, name);
        if (!service) {
            service = g_new(hf_merged_service, 1);
            *service = (hf_merged_service){name, .row_labels = g_hash_table_new(g_str_hash, g_str_equal)};
            g_hash_table_insert(by_name, (void *)name, service);
            g_ptr_array_add(merged->services, service);
        }
        service->local_numbers[source] = local;
        g_hash_table_insert(merged->sources[source].services, GUINT_TO_POINTER(local), service);
    }
    return status ? status : hf_merged_require(!in.damaged, error);
}

static int by_name(const void *left, const void *right) {
    return strcmp((*(hf_merged_service *const *)left)->name, (*(hf_merged_service *const *)right)->name);
}

static guint hash_id(gconstpointer id) {
    guint hash = 0;
    for (size_t i = 0; i < HF_INSTANCE_ID_BYTES; i++) hash = hash * 257 + ((const uint8_t *)id)[i];
    return hash;
}

static gboolean same_id(gconstpointer left, gconstpointer right) { return !memcmp(left, right, HF_INSTANCE_ID_BYTES); }

hf_status hf_view_merge(hf_view **out, const hf_source *sources, size_t count, hf_error *error) {
    hf_merged *merged = g_new(hf_merged, 1);
    *merged = (hf_merged){g_new0(hf_merged_source, count),
                          count,
                          g_ptr_array_new_with_free_func(free_service),
                          g_hash_table_new_full(hash_id, same_id, g_free, NULL),
                          .kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                          .texts = g_string_chunk_new(256),
                          .cache = hf_merged_cache_new()};
    hf_merged_table_init(&merged->stacks);
    hf_merged_table_init(&merged->locations);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    hf_status status = HF_OK;
    for (unsigned i = 0; i < count; i++) {
        merged->sources[i].way = sources[i];
        merged->sources[i].services = g_hash_table_new(NULL, NULL);
        merged->sources[i].mixed_releases = g_hash_table_new(NULL, NULL);
        if (!status) status = fetch_services(merged, i, names, error);
    }
    if (status) {
        hf_merged_free(merged);
        return status;
    }
    g_ptr_array_sort(merged->services, by_name);
    for (uint32_t number = 1; number <= merged->services->len; number++)
        hf_merged_service_at(merged, number)->number = number;
    *out = g_new0(hf_view, 1);
    (*out)->merged = merged;
    return HF_OK;
}

hf_status hf_merged_each_service(hf_merged *merged, hf_service_fn visit, void *context) {
    hf_status status = HF_OK;
    for (uint32_t number = 1; !status && number <= merged->services->len; number++)
        status = visit(context, number, hf_merged_service_at(merged, number)->name);
    return status;
}

static void remember_id(hf_merged *merged, const uint8_t *id, uint64_t stored_id) {
    g_hash_table_insert(merged->by_id, g_memdup2(id, HF_INSTANCE_ID_BYTES), GSIZE_TO_POINTER(stored_id));
}

/* `releases` has the view's numbers, by version. */
static void take_instance(hf_merged *merged, hf_merged_service *service, GHashTable *releases, unsigned source,
                          hf_bytes *in) {
    hf_merged_instance taken = {source, .local_release = (uint32_t)hf_take_varint(in)};
    if (!(taken.local_number = hf_take_varint(in))) {
        g_hash_table_add(merged->sources[source].mixed_releases, GUINT_TO_POINTER(taken.local_release));
        return;
    }
    hf_bytes identity = taken.identity = hf_take_blob(in);
    taken.progress = hf_take_blob(in);
    hf_instance instance;
    hf_instance_take_identity(&instance, &identity);
    if ((in->damaged |= identity.damaged)) return;
    if (!(taken.release = GPOINTER_TO_UINT(g_hash_table_lookup(releases, instance.identity.version)))) {
        taken.release = ++merged->release_count;
        g_hash_table_insert(releases, (void *)instance.identity.version, GUINT_TO_POINTER(taken.release));
    }
    g_array_append_val(service->instances, taken);
    remember_id(merged, instance.identity.instance_id, hf_stored_id(service->number, service->instances->len));
}

static hf_status fetch_instances(hf_merged *merged, hf_merged_service *service, GHashTable *releases, unsigned source,
                                 hf_error *error) {
    const hf_errand errand = {.kind = HF_ERRAND_INSTANCES, .service = service->local_numbers[source]};
    hf_bytes in;
    const hf_status status = hf_merged_fetch(&in, merged, source, &errand, error);
    if (status) return status;
    const hf_horizons horizons = hf_horizons_take(&in);
    hf_horizons_merge(&service->horizons, &horizons);
    hf_bytes labels = hf_take_blob(&in);
    while (labels.left_bytes && !labels.damaged) g_hash_table_add(service->row_labels, (void *)hf_take_text(&labels));
    while (in.left_bytes && !in.damaged) take_instance(merged, service, releases, source, &in);
    return hf_merged_require(!in.damaged && !labels.damaged, error);
}

static hf_status load_service(hf_merged_service **out, hf_merged *merged, uint32_t number, hf_error *error) {
    hf_merged_service *service = *out = hf_merged_service_at(merged, number);
    if (service->instances) return service->has_failed ? hf_merged_require(false, error) : HF_OK;
    service->instances = g_array_new(false, false, sizeof(hf_merged_instance));
    g_autoptr(GHashTable) releases = g_hash_table_new(g_str_hash, g_str_equal);
    hf_status status = HF_OK;
    for (unsigned source = 0; !status && source < merged->source_count; source++)
        if (service->local_numbers[source]) status = fetch_instances(merged, service, releases, source, error);
    service->has_failed = status;
    return status;
}

static hf_status load_progress(hf_instance *out, hf_merged *merged, uint32_t service, uint64_t number,
                               hf_error *error) {
    out->service = service;
    out->number = number;
    hf_bytes progress = hf_merged_instance_of(merged, out)->progress;
    hf_instance_take_progress(&out->progress, &progress);
    return hf_merged_require(!progress.damaged, error);
}

hf_status hf_merged_each_instance(hf_merged *merged, uint32_t service, hf_instance_fn visit, void *context,
                                  hf_error *error) {
    hf_merged_service *loaded;
    hf_status status = load_service(&loaded, merged, service, error);
    for (uint64_t number = 1; !status && number <= loaded->instances->len; number++) {
        hf_instance instance;
        status = load_progress(&instance, merged, service, number, error);
        if (!status) status = visit(context, &instance);
    }
    return status;
}

hf_status hf_merged_identify(hf_merged *merged, hf_instance *instance) {
    const hf_merged_instance *known = hf_merged_instance_of(merged, instance);
    hf_bytes identity = known->identity;
    hf_instance_take_identity(instance, &identity);
    instance->release = known->release;
    return HF_OK;
}

/* Loads the service that has the instance, if a source knows of one. */
static hf_status search(hf_merged *merged, const uint8_t *id, hf_error *error) {
    int64_t halves[2];
    memcpy(halves, id, HF_INSTANCE_ID_BYTES);
    const hf_errand errand = {
        .kind = HF_ERRAND_FIND, .from_ms = GINT64_FROM_LE(halves[0]), .to_ms = GINT64_FROM_LE(halves[1])};
    for (unsigned source = 0; source < merged->source_count && !g_hash_table_contains(merged->by_id, id); source++) {
        hf_bytes in;
        hf_status status = hf_merged_fetch(&in, merged, source, &errand, error);
        if (status) return status;
        hf_merged_service *service =
            g_hash_table_lookup(merged->sources[source].services, GUINT_TO_POINTER(hf_take_varint(&in)));
        if (service && (status = load_service(&service, merged, service->number, error))) return status;
    }
    if (!g_hash_table_contains(merged->by_id, id)) remember_id(merged, id, 0);
    return HF_OK;
}

hf_status hf_merged_find_instance(hf_instance *out, hf_merged *merged, const uint8_t id[HF_INSTANCE_ID_BYTES],
                                  hf_error *error) {
    const hf_status status = search(merged, id, error);
    const uint64_t found = GPOINTER_TO_SIZE(g_hash_table_lookup(merged->by_id, id));
    if (status || !found) return status ? status : HF_ERR_NOT_FOUND;
    out->service = (uint32_t)(found >> 32);
    out->number = (uint32_t)found;
    hf_merged_identify(merged, out);
    return load_progress(out, merged, out->service, out->number, error);
}

hf_status hf_merged_has_row_label(bool *out, hf_merged *merged, uint32_t service, const char *name, hf_error *error) {
    hf_merged_service *loaded;
    const hf_status status = load_service(&loaded, merged, service, error);
    *out = g_hash_table_contains(loaded->row_labels, name);
    return status;
}

hf_status hf_merged_horizons(hf_horizons *out, hf_merged *merged, uint32_t service, hf_error *error) {
    hf_merged_service *loaded;
    const hf_status status = load_service(&loaded, merged, service, error);
    *out = loaded->horizons;
    return status;
}
