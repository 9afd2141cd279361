/* Running a merged view's errands. Records travel as they are stored, without the sections that were not asked for. */
#include "store/share.h"

#include "store/errand.h"
#include "store/id_map.h"
#include "store/internal.h"

/* Errands after the first are guesses, which wait for another question once the answer is this long. */
enum { ENOUGH_BYTES = 512 << 10 };

struct hf_share {
    hf_view *view;
    hf_id_map stacks, locations; /* One for those that have been defined. */
};

typedef struct {
    hf_share *share;
    hf_share_filter filter;
    hf_errand errand;
    GByteArray *definitions, *result, *excerpt;
    hf_error *error;
} run;

hf_status hf_share_new(hf_share **out, hf_store *store, hf_error *error) {
    hf_view *view;
    const hf_status status = hf_view_new(&view, store, error);
    if (status) return status;
    *out = g_new0(hf_share, 1);
    (*out)->view = view;
    return HF_OK;
}

void hf_share_free(hf_share *share) {
    if (!share) return;
    hf_view_free(share->view);
    hf_id_map_fini(&share->stacks, NULL);
    hf_id_map_fini(&share->locations, NULL);
    g_free(share);
}

static hf_status define(const run *r, hf_table table, uint64_t id) {
    const hf_key key = hf_key_in_service((uint32_t)(id >> 32), (uint32_t)id);
    hf_bytes record;
    const hf_status status = hf_db_get(&record, r->share->view, table, &key, r->error);
    hf_put_varint(r->definitions, table);
    hf_put_varint(r->definitions, id);
    hf_put_record(r->definitions, record);
    return hf_db_require(status, &record, "a part of a stack", r->error);
}

static hf_status define_stack(const run *r, uint64_t id) {
    hf_stored_stack stack;
    hf_status status = hf_view_stack(&stack, r->share->view, id, r->error);
    for (size_t i = 0; !status && i < stack.depth; i++)
        if (!(*hf_id_map_at(&r->share->locations, stack.locations[i]))++)
            status = define(r, HF_TABLE_LOCATIONS, stack.locations[i]);
    return status ? status : define(r, HF_TABLE_STACKS, id);
}

static hf_status define_rows(const run *r, const hf_profile *rows) {
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < rows->count; i++)
        if (!(*hf_id_map_at(&r->share->stacks, rows->rows[i].stack))++) status = define_stack(r, rows->rows[i].stack);
    return status;
}

static hf_status check_size(const run *r) {
    if (r->result->len + r->definitions->len < HF_MAX_ANSWER_BYTES - ENOUGH_BYTES) return HF_OK;
    return hf_fail(r->error, HF_ERR_LIMIT, "one read needs over %d MiB from a server of the cluster; narrow the range",
                   HF_MAX_ANSWER_BYTES >> 20);
}

/* HF_ERR_NOT_FOUND ends the scan early. */
static hf_status put_block(void *context, const hf_block *block) {
    const run *r = context;
    const hf_profile *const profiles[] = {&block->allocated, &block->live, &block->held, &block->freed};
    hf_status status = check_size(r);
    for (size_t i = 0; !status && i < G_N_ELEMENTS(profiles); i++) status = define_rows(r, profiles[i]);
    hf_block_put_excerpt(g_byte_array_set_size(r->excerpt, 0), r->share->view->visiting, (unsigned)r->errand.parts);
    hf_put_varint(r->result, block->level);
    hf_put_blob(r->result, r->excerpt->data, r->excerpt->len);
    return !status && r->errand.kind == HF_ERRAND_FIRST ? HF_ERR_NOT_FOUND : status;
}

static hf_status put_blocks(run *r) {
    const hf_errand *errand = &r->errand;
    hf_view *view = r->share->view;
    const hf_scan scan = {errand->from_ms,         errand->to_ms, (hf_level)errand->coarsest,
                          (unsigned)errand->parts, put_block,     .context = r};
    hf_instance instance = {.service = (uint32_t)errand->service, .release = (uint32_t)errand->number};
    if (errand->kind == HF_ERRAND_RELEASE) return hf_view_scan_release(view, &instance, &scan, r->error);
    hf_status status = hf_instance_load(&instance, view, instance.service, (uint64_t)errand->number, r->error);
    if (status) return status;
    instance.progress.first_end_ms = errand->first_end_ms;
    instance.progress.gone_ms[HF_LEVEL_DAY] = errand->expired_ms;
    status = errand->kind == HF_ERRAND_PEAK   ? hf_view_scan_peak(view, &instance, put_block, r, r->error)
             : errand->kind == HF_ERRAND_LIVE ? hf_view_scan_live(view, &instance, scan.to_ms, put_block, r, r->error)
                                              : hf_view_scan(view, &instance, &scan, r->error);
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}

static hf_status put_detail(run *r) {
    const hf_instance instance = {.service = (uint32_t)r->errand.service, .number = (uint64_t)r->errand.number};
    const unsigned kind = (unsigned)r->errand.parts;
    hf_bytes record;
    hf_status status = hf_detail_get(&record, r->share->view, &instance, kind, r->error);
    if (status) return status == HF_ERR_NOT_FOUND ? HF_OK : status;
    g_byte_array_append(r->result, record.next, (guint)record.left_bytes);
    if (kind >= HF_SNAPSHOT_LIST_COUNT) return HF_OK;
    hf_snapshots list;
    status = hf_view_snapshots(&list, r->share->view, &instance, (hf_snapshot_list)kind, r->error);
    for (size_t i = 0; !status && i < list.count; i++) status = define_rows(r, &list.items[i].rows);
    hf_snapshots_fini(&list);
    return status;
}

static hf_status put_service(void *context, uint32_t service, const char *name) {
    const run *r = context;
    hf_put_varint(r->result, service);
    hf_put_text(r->result, name);
    return HF_OK;
}

static hf_status put_services(run *r) { return hf_view_each_service(r->share->view, put_service, r, r->error); }

static hf_status put_row_label(void *context, const MDB_val *key, hf_bytes record) {
    const run *r = context;
    (void)record;
    g_autofree char *name = g_strndup((char *)key->mv_data + HF_SERVICE_KEY_BYTES, key->mv_size - HF_SERVICE_KEY_BYTES);
    hf_put_text(r->excerpt, name);
    return HF_OK;
}

/* Of an instance that is not shown, the view learns only the release, whose roll-ups it then cannot use. */
static hf_status put_instance(void *context, const MDB_val *key, hf_bytes progress) {
    const run *r = context;
    const hf_key own_key = hf_key_of(key->mv_data, key->mv_size);
    hf_bytes identity;
    hf_status status = hf_db_get(&identity, r->share->view, HF_TABLE_IDENTITIES, &own_key, r->error);
    hf_bytes read = identity;
    hf_instance instance;
    hf_instance_take_identity(&instance, &read);
    if ((status = hf_db_require(status, &read, "an instance's identity", r->error))) return status;
    const bool is_shown = r->filter.shows(r->filter.choice, &instance.identity);
    hf_put_varint(r->result, instance.release);
    hf_put_varint(r->result, is_shown ? hf_key_number(&own_key, HF_SERVICE_KEY_BYTES, 8) : 0);
    if (!is_shown) return HF_OK;
    hf_put_record(r->result, identity);
    hf_put_record(r->result, progress);
    return check_size(r);
}

static hf_status put_instances(run *r) {
    hf_view *view = r->share->view;
    const uint32_t service = (uint32_t)r->errand.service;
    const hf_key first = hf_key_in_service(service, 0), last = hf_key_in_service(service, UINT64_MAX);
    const hf_key first_label = hf_key_of_name(service, ""), last_label = hf_key_of_name(service, "\xff");
    hf_horizons horizons;
    hf_status status = hf_view_horizons(&horizons, view, service, r->error);
    hf_horizons_put(r->result, &horizons);
    g_byte_array_set_size(r->excerpt, 0);
    if (!status) status = hf_db_each(view, HF_TABLE_ROW_LABELS, &first_label, &last_label, put_row_label, r, r->error);
    hf_put_blob(r->result, r->excerpt->data, r->excerpt->len);
    return status ? status : hf_db_each(view, HF_TABLE_PROGRESS, &first, &last, put_instance, r, r->error);
}

static hf_status put_found(run *r) {
    const int64_t id[] = {GINT64_TO_LE(r->errand.from_ms), GINT64_TO_LE(r->errand.to_ms)};
    hf_instance instance;
    const hf_status status = hf_view_find_instance(&instance, r->share->view, (const uint8_t *)id, r->error);
    if (!status) hf_put_varint(r->result, instance.service);
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}

static hf_status run_errand(run *r, hf_bytes *question) {
    static hf_status (*const PUT[])(run *) = {put_services, put_instances, put_found, put_detail};
    r->errand = hf_errand_take(question);
    if (question->damaged || (uint64_t)r->errand.kind >= HF_ERRAND_KIND_COUNT ||
        (uint64_t)r->errand.coarsest >= HF_LEVEL_COUNT)
        return hf_fail(r->error, HF_ERR_MALFORMED, "another server's question cannot be read");
    g_byte_array_set_size(r->result, 0);
    return r->errand.kind < HF_ERRAND_RANGE ? PUT[r->errand.kind](r) : put_blocks(r);
}

hf_status hf_share_answer(GBytes **out, hf_share *share, hf_share_filter filter, GBytes *question, hf_error *error) {
    g_autoptr(GByteArray) definitions = g_byte_array_new();
    g_autoptr(GByteArray) results = g_byte_array_new();
    g_autoptr(GByteArray) result = g_byte_array_new();
    g_autoptr(GByteArray) excerpt = g_byte_array_new();
    run r = {share, filter, .definitions = definitions, .result = result, .excerpt = excerpt, .error = error};
    hf_bytes errands = hf_bytes_peek(question);
    do {
        const hf_status status = run_errand(&r, &errands);
        if (status) return status;
        hf_put_blob(results, result->data, result->len);
    } while (errands.left_bytes && definitions->len + results->len < ENOUGH_BYTES);
    GByteArray *answer = g_byte_array_new();
    hf_put_blob(answer, definitions->data, definitions->len);
    *out = g_byte_array_free_to_bytes(g_byte_array_append(answer, results->data, results->len));
    return HF_OK;
}
