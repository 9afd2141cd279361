#include "uplink/journal.h"

#include <string.h>

hf_journal *hf_journal_new(void) {
    hf_journal *journal = g_new0(hf_journal, 1);
    journal->body = g_byte_array_new();
    journal->keys = g_array_new(FALSE, FALSE, sizeof(hf_sent_stack));
    return journal;
}

static void drop_snapshots(hf_journal *journal) {
    for (size_t i = 0; i < HF_SNAPSHOT_LIST_COUNT; i++) hf_snapshots_fini(&journal->snapshots[i]);
}

void hf_journal_free(hf_journal *journal) {
    if (!journal) return;
    hf_profile_fini(&journal->allocated);
    hf_profile_fini(&journal->freed);
    hf_profile_fini(&journal->peak);
    drop_snapshots(journal);
    hf_backlog_fini(&journal->backlog);
    hf_record_fini(&journal->sent);
    g_byte_array_unref(journal->body);
    hf_profile_fini(&journal->sent_live);
    g_array_unref(journal->keys);
    g_free(journal->gc);
    g_free(journal);
}

/* The host can write anything into its ledger, so a counter that shrank is taken to have stood still. */
static uint64_t take_growth(uint64_t *mark, uint64_t now) {
    const uint64_t growth = now > *mark ? now - *mark : 0;
    *mark += growth;
    return growth;
}

static hf_loss take_loss(hf_loss *mark, const hf_loss *now) {
    hf_loss growth;
#define X(field) growth.field = take_growth(&mark->field, now->field);
    HF_EACH_LOSS(X)
#undef X
    return growth;
}

static void take_counted(hf_profile *out, hf_profile *mark, const hf_profile *now) {
    hf_profile_reserve(mark, now->count);
    for (const hf_row *row = now->rows; row < now->rows + now->count; row++) {
        hf_tally *before = hf_profile_at(mark, row->stack, row->size_class), growth = row->tally;
        hf_tally_add_weighted(&growth, before, -1);
        if (growth.bytes < 0 || growth.objects < 0 || hf_tally_is_empty(&growth)) continue;
        *hf_profile_at(out, row->stack, row->size_class) = growth;
        *before = row->tally;
    }
}

static bool is_same(const hf_tally *a, const hf_tally *b) {
    return a->bytes == b->bytes && a->objects == b->objects && a->usable_bytes == b->usable_bytes &&
           a->birth_byte_s == b->birth_byte_s;
}

static void find_live_changes(hf_profile *out, const hf_journal *journal, const hf_profile *now) {
    hf_profile overlaid = {0};
    if (journal->backlog.count) hf_profile_overlay(&overlaid, &journal->sent_live);
    for (size_t i = 0; i < journal->backlog.count; i++)
        hf_profile_overlay(&overlaid, &journal->backlog.records[i].live);
    const hf_profile *before = journal->backlog.count ? &overlaid : &journal->sent_live;
    for (const hf_row *row = now->rows; row < now->rows + now->count; row++) {
        const hf_tally *old = hf_profile_peek(before, row->stack, row->size_class);
        if (!old || !is_same(old, &row->tally)) *hf_profile_at(out, row->stack, row->size_class) = row->tally;
    }
    for (const hf_row *row = before->rows; row < before->rows + before->count; row++)
        if (!hf_tally_is_empty(&row->tally) && !hf_profile_peek(now, row->stack, row->size_class))
            hf_profile_at(out, row->stack, row->size_class);
    hf_profile_fini(&overlaid);
}

static void take_peak(hf_journal *journal, const hf_ledger_reading *reading) {
    if (reading->peak_number == journal->marks.peak_number) return;
    journal->marks.peak_number = reading->peak_number;
    journal->marks.peak_age_ns = reading->peak_age_ns;
    journal->marks.peak_traffic_bytes = reading->peak_traffic_bytes;
    journal->marks.flags &= ~HF_JOURNAL_PEAK_SENT;
    hf_profile_clear(&journal->peak);
    hf_profile_overlay(&journal->peak, &reading->peak);
}

void hf_journal_add_reading(hf_journal *journal, const hf_ledger_reading *reading, hf_record record) {
    hf_journal_marks *marks = &journal->marks;
    hf_record_head *head = &record.head;
    head->first_sequence = head->last_sequence = ++marks->sequence;
    head->start_age_ns = marks->age_ns;
    head->end_age_ns = marks->age_ns = MAX(marks->age_ns, reading->age_ns);
    for (size_t i = 0; i < reading->work_count; i++)
        head->work[i] = take_growth(&marks->work[i], reading->work[i].count);
    head->loss = take_loss(&marks->loss, &reading->loss);
    head->gauges.inherited = reading->inherited;
    head->gauges.traffic_bytes = reading->traffic_bytes;
    /* The limit matters most for a host that it has killed, whose cgroup can no longer be looked up. */
    if (reading->ended) head->gauges.memory_limit_bytes = marks->memory_limit_bytes;
    marks->memory_limit_bytes = head->gauges.memory_limit_bytes;
    take_counted(&record.allocated, &journal->allocated, &reading->allocated);
    take_counted(&record.freed, &journal->freed, &reading->freed);
    find_live_changes(&record.live, journal, &reading->live);
    take_peak(journal, reading);
    if (reading->ended) marks->flags |= HF_JOURNAL_ENDED;
    hf_backlog_add(&journal->backlog, record);
}

bool hf_journal_advance(hf_journal *journal) {
    if (journal->sent.head.last_sequence) return true;
    if (!journal->backlog.count) return false;
    hf_record_fini(&journal->sent);
    journal->sent = hf_backlog_take(&journal->backlog);
    hf_profile_overlay(&journal->sent_live, &journal->sent.live);
    hf_profile_drop_empty(&journal->sent_live);
    return true;
}

bool hf_journal_is_at_end(const hf_journal *journal) {
    return journal->marks.flags & HF_JOURNAL_ENDED && !journal->backlog.count;
}

/* Should the push have to be composed again, a running host's come with its next reading. An ended host has none. */
void hf_journal_note_snapshots_sent(hf_journal *journal) {
    journal->marks.flags |= HF_JOURNAL_SNAPSHOTS_SENT;
    if (!(journal->marks.flags & HF_JOURNAL_ENDED)) drop_snapshots(journal);
}

void hf_journal_settle(hf_journal *journal) {
    if (journal->marks.flags & HF_JOURNAL_SNAPSHOTS_SENT) drop_snapshots(journal);
    hf_record_fini(&journal->sent);
    g_byte_array_set_size(journal->body, 0);
}

void hf_journal_forget_base(hf_journal *journal) {
    journal->marks.flags &= ~(HF_JOURNAL_HAS_BASE | HF_JOURNAL_PEAK_SENT | HF_JOURNAL_SNAPSHOTS_SENT);
    /* The next reading takes again the snapshots that were dropped. */
    journal->marks.snapshots_age_ns = 0;
    memset(journal->marks.snapshot_versions, 0, sizeof journal->marks.snapshot_versions);
    journal->marks.sent_scans = 0;
    g_array_set_size(journal->keys, 0);
    g_byte_array_set_size(journal->body, 0);
}

void hf_journal_skip_past(hf_journal *journal, uint64_t server_sequence) {
    hf_journal_forget_base(journal);
    const hf_record_head old = journal->sent.head;
    const uint64_t next = MAX(server_sequence, old.last_sequence) + 2, shift = next - old.last_sequence;
    hf_record_fini(&journal->sent);
    journal->sent.head = (hf_record_head){next, next, old.end_age_ns, old.end_age_ns, .gauges = old.gauges};
    for (size_t i = 0; i < journal->backlog.count; i++) {
        journal->backlog.records[i].head.first_sequence += shift;
        journal->backlog.records[i].head.last_sequence += shift;
    }
    journal->marks.sequence += shift;
}
