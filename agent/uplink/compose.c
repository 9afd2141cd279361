#include "uplink/compose.h"

#include <stdlib.h>

#include "base/hash.h"
#include "ledger/reader_allocator.h"
#include "ledger/reader_collector.h"
#include "wire/codec.h"

/* The stacks that a push defines. */
typedef struct {
    GArray *keys;      /* Of hf_sent_stack, by index. */
    GArray *stacks;    /* Of hf_stack, in the same order. */
    GArray *locations; /* Of pointers to hf_location: those of each stack in turn. */
    GPtrArray *labels; /* The arrays that the stacks point to. */
    GHashTable *named; /* Of named_place, by key. */
    bool lacks_names;
} definitions;

/* A frame that a runtime named, and that has no address. */
typedef struct {
    hf_place place;
    hf_frame frame;
} named_place;

static int by_index(const void *left, const void *right) {
    const uint64_t a = ((const hf_sent_stack *)left)->index, b = ((const hf_sent_stack *)right)->index;
    return (a > b) - (a < b);
}

static const hf_sent_stack *find_key(const GArray *keys, uint64_t index) {
    if (!keys->len) return NULL;
    /* Most of a ledger's stacks get sent, so one is mostly found by counting from the first or the last. */
    const hf_sent_stack *all = (const hf_sent_stack *)keys->data, wanted = {.index = index};
    const uint64_t last = keys->len - 1, after_first = index - all[0].index, before_last = all[last].index - index;
    if (index < all[0].index || index > all[last].index) return NULL;
    if (after_first <= last && all[after_first].index == index) return &all[after_first];
    if (before_last <= last && all[last - before_last].index == index) return &all[last - before_last];
    return bsearch(&wanted, all, keys->len, sizeof wanted, by_index);
}

static bool is_complete(const hf_journal *journal) { return !(journal->marks.flags & HF_JOURNAL_HAS_BASE); }

/* While a backlog drains, the peak waits for the record in which it happened. */
static bool has_peak(const hf_journal *journal) {
    return journal->marks.peak_number && !(journal->marks.flags & HF_JOURNAL_PEAK_SENT) &&
           (!journal->backlog.count || journal->marks.peak_age_ns <= journal->sent.head.end_age_ns);
}

/* They are as of the latest reading, so they wait for its record. */
static bool has_snapshots(const hf_journal *journal) { return !journal->backlog.count; }

static void add_unsent(GArray *out, const hf_journal *journal, const hf_profile *profile) {
    for (const hf_row *row = profile->rows; row < profile->rows + profile->count; row++)
        if (!find_key(journal->keys, row->stack)) g_array_append_vals(out, &(hf_sent_stack){.index = row->stack}, 1);
}

static GArray *list_unsent(const hf_journal *journal) {
    GArray *unsent = g_array_new(FALSE, FALSE, sizeof(hf_sent_stack));
    add_unsent(unsent, journal, &journal->sent.allocated);
    add_unsent(unsent, journal, is_complete(journal) ? &journal->sent_live : &journal->sent.live);
    add_unsent(unsent, journal, &journal->sent.freed);
    if (has_peak(journal)) add_unsent(unsent, journal, &journal->peak);
    for (size_t which = 0; has_snapshots(journal) && which < HF_SNAPSHOT_LIST_COUNT; which++)
        for (size_t i = 0; i < journal->snapshots[which].count; i++)
            add_unsent(unsent, journal, &journal->snapshots[which].items[i].rows);
    g_array_sort(unsent, by_index);
    hf_sent_stack *items = (hf_sent_stack *)unsent->data;
    guint distinct = 0;
    for (guint i = 0; i < unsent->len; i++)
        if (!distinct || items[distinct - 1].index != items[i].index) items[distinct++] = items[i];
    return g_array_set_size(unsent, distinct);
}

static const hf_place *place_of_named(definitions *defined, const hf_frame *frame) {
    const hf_location wire = {"", .frames = frame, .frame_count = 1};
    const uint64_t key = MAX(hf_location_key(&wire), 1);
    named_place *found = g_hash_table_lookup(defined->named, &key);
    if (found) return &found->place;
    found = g_memdup2(&(named_place){{wire, key}, *frame}, sizeof *found);
    found->place.wire.frames = &found->frame;
    g_hash_table_insert(defined->named, &found->place.key, found);
    return &found->place;
}

static void define_stack(definitions *out, hf_sent_stack *sent, const hf_ledger_stack *read, size_t max_depth,
                         hf_source *source) {
    hf_stack stack = {.flags = read->flags | (read->depth > max_depth ? HF_STACK_TRUNCATED : 0),
                      .depth = MIN(read->depth, max_depth)};
    uint64_t keys[HF_MAX_STACK_DEPTH];
    const hf_location *locations[HF_MAX_STACK_DEPTH];
    hf_module *module = NULL;
    for (size_t i = 0; i < stack.depth; i++) {
        const hf_ledger_frame *frame = &read->frames[i];
        if (!i || frame->module != frame[-1].module) module = hf_source_module(source, frame->module);
        const hf_place *place =
            frame->named.function ? place_of_named(out, &frame->named) : hf_module_place(module, frame->address);
        keys[i] = place->key;
        out->lacks_names |= !place->key;
        locations[i] = &place->wire;
    }
    if (out->lacks_names) return;
    g_array_append_vals(out->locations, locations, (guint)stack.depth);
    stack.label_count = read->label_count;
    stack.labels = g_memdup2(read->labels, read->label_count * sizeof *read->labels);
    g_ptr_array_add(out->labels, (void *)stack.labels);
    sent->key = stack.key =
        hf_labelled_key(hf_stack_key(keys, stack.depth, stack.flags), stack.labels, stack.label_count);
    g_array_append_val(out->stacks, stack);
}

static hf_status define_stacks(definitions *out, hf_source *source, size_t max_depth, hf_error *error) {
    if (!out->keys->len) return HF_OK;
    hf_ledger_stack_cursor *cursor = hf_ledger_stack_cursor_new(source->reader);
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < out->keys->len; i++) {
        hf_sent_stack *sent = &g_array_index(out->keys, hf_sent_stack, i);
        hf_ledger_stack read;
        status = hf_ledger_stack_cursor_read(&read, cursor, sent->index, error);
        if (!status) define_stack(out, sent, &read, max_depth, source);
    }
    hf_ledger_stack_cursor_free(cursor);
    for (size_t i = 0, at = 0; i < out->stacks->len; i++) {
        hf_stack *stack = &g_array_index(out->stacks, hf_stack, i);
        if (stack->depth) stack->locations = &g_array_index(out->locations, const hf_location *, at);
        at += stack->depth;
    }
    return status;
}

static uint64_t key_of(const hf_journal *journal, const definitions *defined, uint64_t index) {
    const hf_sent_stack *found = find_key(journal->keys, index);
    if (!found) found = find_key(defined->keys, index);
    return found ? found->key : 0;
}

/* Several stacks of a ledger can share a key, as when a library is loaded twice, so their rows are added. */
static void add_by_key(hf_profile *out, const hf_profile *rows, const hf_journal *journal, const definitions *defined) {
    hf_profile_reserve(out, rows->count);
    for (const hf_row *row = rows->rows; row < rows->rows + rows->count; row++)
        hf_tally_add(hf_profile_at(out, key_of(journal, defined, row->stack), row->size_class), &row->tally);
}

/* For the same reason, a live row's new value takes in the rows of its key that did not change. */
static void add_live_changes(hf_profile *out, const hf_journal *journal, const definitions *defined) {
    const hf_profile *changed = &journal->sent.live, *all = &journal->sent_live;
    add_by_key(out, changed, journal, defined);
    for (const hf_row *row = all->rows; out->count && row < all->rows + all->count; row++) {
        if (hf_profile_peek(changed, row->stack, row->size_class)) continue;
        const uint64_t key = key_of(journal, defined, row->stack);
        if (hf_profile_peek(out, key, row->size_class))
            hf_tally_add(hf_profile_at(out, key, row->size_class), &row->tally);
    }
}

static void add_snapshots(hf_snapshots *out, const hf_snapshots *list, const hf_journal *journal,
                          const definitions *defined) {
    for (size_t i = 0; i < list->count; i++) {
        hf_snapshot *snapshot = hf_snapshots_add(out);
        *snapshot = list->items[i];
        snapshot->rows = (hf_profile){0};
        add_by_key(&snapshot->rows, &list->items[i].rows, journal, defined);
    }
}

static GByteArray *encode(const hf_journal *journal, const hf_source *source, const definitions *defined,
                          const hf_scan_history *scan, const hf_free_blocks *free_blocks) {
    const hf_record_head *head = &journal->sent.head;
    hf_push push = {.identity = *hf_ledger_peek_identity(source->reader),
                    .first_sequence = head->first_sequence,
                    .last_sequence = head->last_sequence,
                    .start_age_ns = head->start_age_ns,
                    .end_age_ns = head->end_age_ns,
                    .complete = is_complete(journal),
                    .final = hf_journal_is_at_end(journal),
                    .has_peak = has_peak(journal),
                    .stacks = (const hf_stack *)defined->stacks->data,
                    .stack_count = defined->stacks->len,
                    .peak_age_ns = journal->marks.peak_age_ns,
                    .peak_traffic_bytes = journal->marks.peak_traffic_bytes,
                    .sizes = journal->sent.sizes,
                    .large_sizes = journal->sent.large_sizes,
                    .gc = journal->sent.gc,
                    .scan = scan->count ? scan : NULL,
                    .free_blocks = free_blocks,
                    .loss = head->loss,
                    .gauges = head->gauges};
    for (size_t i = 0; i < HF_MAX_WORK_UNITS; i++)
        if (head->work[i] && source->work_units[i])
            push.work[push.work_count++] = (hf_work){source->work_units[i], head->work[i]};
    add_by_key(&push.allocated, &journal->sent.allocated, journal, defined);
    if (push.complete)
        add_by_key(&push.live, &journal->sent_live, journal, defined);
    else
        add_live_changes(&push.live, journal, defined);
    if (push.has_peak) add_by_key(&push.peak, &journal->peak, journal, defined);
    add_by_key(&push.freed, &journal->sent.freed, journal, defined);
    for (size_t i = 0; has_snapshots(journal) && i < HF_SNAPSHOT_LIST_COUNT; i++)
        add_snapshots(&push.snapshots[i], &journal->snapshots[i], journal, defined);
    GByteArray *body = hf_push_encode(&push);
    for (size_t i = 0; i < HF_SNAPSHOT_LIST_COUNT; i++) hf_snapshots_fini(&push.snapshots[i]);
    hf_profile_fini(&push.freed);
    hf_profile_fini(&push.allocated);
    hf_profile_fini(&push.live);
    hf_profile_fini(&push.peak);
    return body;
}

/* The longest of a push's tables is no longer than this. Those that one reading bounds are always short enough. */
static size_t most_entries(const hf_journal *journal, const hf_source *source, const definitions *defined) {
    const size_t places = hf_source_place_count(source) + g_hash_table_size(defined->named);
    const hf_record *sent = &journal->sent;
    return MAX(MAX(places, sent->live.count + journal->sent_live.count), MAX(sent->allocated.count, sent->freed.count));
}

static hf_status check_limits(const GByteArray *body, size_t entries, hf_error *error) {
    enum { STAMP_BYTES = 32 };
    if (body->len > HF_MAX_PUSH_BYTES - STAMP_BYTES) return hf_fail(error, HF_ERR_LIMIT, "its push is too long");
    if (entries <= HF_MAX_PUSH_ROWS) return HF_OK;
    hf_push *push = NULL;
    const hf_status status = hf_push_decode(&push, body->data, body->len, error);
    hf_push_free(push);
    return status;
}

/* The ledger keeps the latest scan, so the journal need not. It waits until the backlog has drained. */
static hf_status read_due_scan(hf_scan_history *out, const hf_journal *journal, hf_source *source, hf_error *error) {
    out->count = 0;
    const bool is_new = hf_ledger_scan_count(source->reader) != journal->marks.sent_scans;
    if (journal->backlog.count || !(is_new || hf_journal_is_at_end(journal))) return HF_OK;
    return hf_ledger_read_scan(out, source->reader, error);
}

static hf_status compose_within(hf_journal *journal, hf_source *source, size_t max_depth, hf_error *error) {
    g_autoptr(GArray) keys = list_unsent(journal);
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(hf_stack));
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(const hf_location *));
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) named = g_hash_table_new_full(hf_hash_number_at, g_int64_equal, NULL, g_free);
    definitions defined = {keys, stacks, locations, labels, .named = named};
    hf_scan_history scan;
    hf_status status = define_stacks(&defined, source, max_depth, error);
    if (!status) status = read_due_scan(&scan, journal, source, error);
    if (status || defined.lacks_names) return status;
    /* Only the latest free blocks matter, so they come straight from the ledger, and not through the backlog. */
    hf_free_blocks blocks;
    const uint64_t had = is_complete(journal) || hf_journal_is_at_end(journal) ? 0 : journal->marks.free_blocks_number;
    uint64_t number = had;
    status = hf_ledger_read_free_blocks(&blocks, &number, source->reader, error);
    if (status) return status;
    g_autoptr(GByteArray) body = encode(journal, source, &defined, &scan, number != had ? &blocks : NULL);
    status = check_limits(body, most_entries(journal, source, &defined), error);
    if (status) return status;
    g_byte_array_unref(journal->body);
    journal->body = g_steal_pointer(&body);
    journal->marks.free_blocks_number = number;
    journal->marks.flags |= HF_JOURNAL_HAS_BASE | (has_peak(journal) ? HF_JOURNAL_PEAK_SENT : 0);
    if (has_snapshots(journal)) hf_journal_note_snapshots_sent(journal);
    if (scan.count) journal->marks.sent_scans = hf_ledger_scan_count(source->reader);
    if (keys->len) g_array_sort(g_array_append_vals(journal->keys, keys->data, keys->len), by_index);
    return HF_OK;
}

hf_status hf_compose(hf_journal *journal, hf_source *source, hf_error *error) {
    for (size_t max_depth = HF_MAX_STACK_DEPTH;; max_depth /= 2) {
        const hf_status status = compose_within(journal, source, max_depth, error);
        if (status != HF_ERR_LIMIT || !max_depth) return status;
    }
}
