#include "ingest/numbering.h"

#include <inttypes.h>

#include "base/hash.h"

void hf_numbering_fini(hf_numbering *numbering) {
    hf_folding_fini(&numbering->folding);
    for (hf_plain_table table = 0; table < HF_PLAIN_TABLE_COUNT; table++) g_free(numbering->plain_ids[table]);
}

typedef struct {
    hf_numbering *numbering;
    uint32_t service;
    bool folded;
    GHashTable *defined; /* The keys of the push's own stacks. It is built when it is first needed. */
    hf_error *error;
} check;

/* For a stack that the store lacks. */
static hf_status check_defined(check *c, const uint64_t *key) {
    const hf_push *push = c->numbering->push;
    if (!c->defined) {
        c->defined = g_hash_table_new(hf_hash_number_at, g_int64_equal);
        for (size_t i = 0; i < push->stack_count; i++) g_hash_table_add(c->defined, (void *)&push->stacks[i].key);
    }
    if (g_hash_table_contains(c->defined, key)) return HF_OK;
    if (!c->folded)
        return hf_fail(c->error, HF_ERR_NOT_FOUND, "the push is marked complete but does not define stack %016" PRIx64,
                       *key);
    hf_folding_add_undefined(&c->numbering->folding, key);
    return HF_OK;
}

static hf_status check_rows(check *c, const hf_profile *rows) {
    if (!rows->count) return HF_OK;
    g_autofree uint64_t *ids = g_new(uint64_t, rows->count);
    for (size_t i = 0; i < rows->count; i++) ids[i] = rows->rows[i].stack;
    hf_status status = hf_writer_find_stacks(ids, rows->count, c->numbering->writer, c->service, c->error);
    for (size_t i = 0; !status && i < rows->count; i++)
        if (!ids[i]) status = check_defined(c, &rows->rows[i].stack);
    return status;
}

static hf_status check_plain_rows(check *c, hf_plain_table table) {
    const hf_plain_rows *rows = &c->numbering->push->plain[table];
    if (!rows->count) return HF_OK;
    uint64_t *ids = c->numbering->plain_ids[table] = g_memdup2(rows->stacks, rows->count * sizeof *ids);
    hf_status status = hf_writer_find_stacks(ids, rows->count, c->numbering->writer, c->service, c->error);
    for (size_t i = 0; !status && i < rows->count; i++)
        if (!ids[i]) status = check_defined(c, &rows->stacks[i]);
    return status;
}

hf_status hf_numbering_check(hf_numbering *numbering, uint32_t service, bool folded, hf_error *error) {
    const hf_push *push = numbering->push;
    check c = {numbering, service, folded, .error = error};
    hf_status status = check_rows(&c, &push->peak);
    for (hf_plain_table table = 0; !status && table < HF_PLAIN_TABLE_COUNT; table++) {
        status = check_plain_rows(&c, table);
        if (!status) status = check_rows(&c, hf_push_spelled_rows(push, table));
    }
    for (const hf_snapshots *list = push->snapshots; list < push->snapshots + HF_SNAPSHOT_LIST_COUNT; list++)
        for (size_t i = 0; !status && i < list->count; i++) status = check_rows(&c, &list->items[i].rows);
    g_clear_pointer(&c.defined, g_hash_table_unref);
    return status;
}

hf_status hf_numbering_rows(hf_profile *out, const hf_numbering *numbering, uint32_t service, const hf_profile *rows,
                            hf_error *error) {
    const hf_folding *folding = &numbering->folding;
    g_autofree uint64_t *ids = g_new(uint64_t, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        ids[i] = folding->others ? hf_folding_key(folding, rows->rows[i].stack) : rows->rows[i].stack;
    const hf_status status = hf_writer_find_stacks(ids, rows->count, numbering->writer, service, error);
    if (status) return status;
    /* Only folding makes two rows one. */
    hf_row *copies = folding->others ? NULL : hf_profile_extend(out, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        if (copies)
            copies[i] = (hf_row){ids[i], rows->rows[i].size_class, rows->rows[i].tally};
        else
            hf_tally_add(hf_profile_at(out, ids[i], rows->rows[i].size_class), &rows->rows[i].tally);
    }
    return HF_OK;
}

hf_status hf_numbering_table(hf_profile *out, hf_plain_rows *out_plain, hf_numbering *numbering, uint32_t service,
                             hf_plain_table table, hf_error *error) {
    const hf_folding *folding = &numbering->folding;
    hf_plain_rows rows = numbering->push->plain[table];
    uint64_t *ids = numbering->plain_ids[table];
    hf_status status = hf_numbering_rows(out, numbering, service, hf_push_spelled_rows(numbering->push, table), error);
    for (size_t i = 0; !status && i < rows.count; i++)
        if (!ids[i])
            status = hf_writer_find_stack(&ids[i], numbering->writer, service, hf_folding_key(folding, rows.stacks[i]),
                                          error);
    if (status) return status;
    rows.stacks = ids;
    if (folding->others) hf_plain_rows_spell(out, &rows);
    *out_plain = folding->others ? (hf_plain_rows){0} : rows;
    return HF_OK;
}
