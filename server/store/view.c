#include "store/merged.h"

hf_status hf_view_new(hf_view **out, hf_store *store, hf_error *error) {
    MDB_txn *txn;
    const hf_status status = hf_db_check(mdb_txn_begin(store->env, NULL, MDB_RDONLY, &txn), error);
    if (status) return status;
    *out = g_new(hf_view, 1);
    **out = (hf_view){.store = store, .txn = txn};
    return HF_OK;
}

void hf_view_free(hf_view *view) {
    if (view->merged)
        hf_merged_free(view->merged);
    else
        mdb_txn_abort(view->txn);
    hf_block_codec_fini(&view->codec);
    g_free(view);
}

hf_status hf_view_used_bytes(uint64_t *out, hf_view *view, hf_error *error) {
    hf_status status = HF_OK;
    *out = 0;
    for (hf_table table = 0; !status && table < HF_TABLE_COUNT; table++) {
        hf_extent extent;
        status = hf_db_measure(&extent, view, table, error);
        *out += extent.size_bytes;
    }
    return status;
}

hf_origin hf_view_origin(hf_view *view, const hf_instance *instance) {
    if (!view->merged) return (hf_origin){0};
    const hf_merged_instance *known = hf_merged_instance_of(view->merged, instance);
    return (hf_origin){known->source, g_hash_table_contains(view->merged->sources[known->source].mixed_releases,
                                                            GUINT_TO_POINTER(known->local_release))};
}

void hf_view_expect(hf_view *view, const hf_instance *const *instances, size_t count) {
    if (view->merged) hf_merged_expect(view->merged, instances, count);
}
