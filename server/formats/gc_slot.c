#include "formats/gc_slot.h"

#include <inttypes.h>

#include "base/clock.h"
#include "formats/import.h"

enum { CURSOR_BIRTH_UNIX_NS, CURSOR_AGE_NS, CURSOR_DIGEST, CURSOR_MARKS };

static unsigned marks_in(uint64_t count) { return count ? g_bit_storage(count) : 0; }

void hf_gc_trail_add(hf_gc_trail *trail, uint64_t digest) {
    if (!(trail->count & (trail->count + 1))) trail->marks[marks_in(trail->count)] = digest;
    trail->count++;
    trail->digest = digest;
}

hf_status hf_gc_slot_name(hf_identity *identity, const hf_gc_trail *trail, unsigned slot, hf_error *error) {
    if (slot >= HF_MAX_GC_SLOTS)
        return hf_fail(error, HF_ERR_LIMIT, "%d logs with these labels begin with the same collection",
                       HF_MAX_GC_SLOTS);
    /* Stored ids were made with these words, whatever the log and however it was read. */
    g_autofree char *key = g_strdup_printf("followed sgen %016" PRIx64 " %u", trail->marks[0], slot);
    hf_import_derive_id(identity, key);
    return HF_OK;
}

/* A push past a gap that is not complete is never applied. */
hf_push hf_gc_slot_question(const hf_identity *identity) {
    return (hf_push){.identity = *identity, .first_sequence = INT64_MAX, .last_sequence = INT64_MAX};
}

static bool is_of_log(const hf_ack *had) {
    return had->last_sequence && had->cursor.count == CURSOR_MARKS + marks_in(had->last_sequence);
}

uint64_t hf_gc_slot_digest(const hf_ack *had) { return is_of_log(had) ? had->cursor.words[CURSOR_DIGEST] : 0; }

bool hf_gc_slot_agrees(const hf_ack *had, const hf_gc_trail *trail) {
    if (!is_of_log(had) || !trail->count) return false;
    const unsigned mark = marks_in(MIN(had->last_sequence, trail->count)) - 1;
    return trail->marks[mark] == had->cursor.words[CURSOR_MARKS + mark];
}

/* The instance's first push ends when it is sent. Undated records take no time, and so count in no rate. */
void hf_gc_slot_compose(hf_push *push, hf_cursor *cursor, const hf_gc_sum *sum, const hf_gc_trail *trail,
                        const hf_ack *had, hf_gc_dating dating, int64_t unix_ns) {
    const bool is_first = !had->last_sequence;
    const uint64_t birth_ns = is_first ? (uint64_t)hf_clock_unix_ns() : had->cursor.words[CURSOR_BIRTH_UNIX_NS];
    const uint64_t last_age_ns = is_first ? 0 : had->cursor.words[CURSOR_AGE_NS];
    const uint64_t age_ns = is_first ? 0 : MAX(last_age_ns + HF_NS_PER_MS, MAX((uint64_t)unix_ns, birth_ns) - birth_ns);
    push->end_age_ns = sum->duration_ns ? last_age_ns + sum->duration_ns : age_ns;
    push->start_age_ns = sum->duration_ns || dating == HF_GC_SINCE ? last_age_ns : age_ns;
    push->last_sequence = trail->count;
    push->complete = true;
    push->final = false;
    push->gc = &sum->gc;
    push->gc_extras = sum->extras;
    push->cursor = cursor;
    cursor->count = CURSOR_MARKS + marks_in(trail->count);
    cursor->words[CURSOR_BIRTH_UNIX_NS] = birth_ns - (is_first ? push->end_age_ns : 0);
    cursor->words[CURSOR_AGE_NS] = push->end_age_ns;
    cursor->words[CURSOR_DIGEST] = trail->digest;
    memcpy(&cursor->words[CURSOR_MARKS], trail->marks, marks_in(trail->count) * sizeof *trail->marks);
}
