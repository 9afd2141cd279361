#include "probe/label_table.h"

#include <errno.h>

#include "probe/calls.h"
#include "probe/settings.h"

#define OTHER "[other]"
#define HEAP "heap"

enum {
    MAX_HEAPS = 64,
    MAX_NAMES = 32,
    MAX_VALUES = 8192,
    MAX_VALUES_OF_A_NAME = 1024,
    MAX_ENTRIES = 1 + MAX_NAMES + MAX_VALUES + MAX_HEAPS,
    SLOTS = 1 << 14,
};

/* Only the pages in use take memory. Each count rises before what it stands for is written, and a slot is set last, so
 * a child that was forked in between has at worst an entry that nothing leads to. */
hf_label_entry hf_label_table[MAX_ENTRIES];
static _Atomic hf_label_id slots[SLOTS], last_id;
static _Atomic uint16_t values_of_name[MAX_ENTRIES]; /* By the name's "[other]". */
static _Atomic unsigned name_count, value_count, heap_count;
static char *texts; /* Mapped, since a conservative collector would scan static data at every collection. */
static size_t text_bytes;

bool hf_label_exists(hf_label_id id) { return id <= last_id && hf_label_table[id].value; }

/* One byte past each limit, so that a text which is too long matches no entry. */
static uint64_t hash_name(const char *name) { return hf_hash_text(0, name, HF_MAX_LABEL_NAME_BYTES + 1); }

static uint64_t hash_pair(uint64_t name_hash, const char *value) {
    return hf_hash_text(name_hash, value, HF_MAX_LABEL_VALUE_BYTES + 1);
}

static bool is_too_long(const char *text, size_t limit_bytes) { return strnlen(text, limit_bytes + 1) > limit_bytes; }

static hf_label_id look_up(uint64_t hash) {
    for (uint64_t at = hash;; at++) {
        const hf_label_id id = slots[at % SLOTS];
        if (!id || hf_label_table[id].hash == hash) return id;
    }
}

static bool has_texts(void) {
    const int host_errno = errno;
    if (!texts) texts = hf_pages_new((size_t)MAX_ENTRIES * (HF_MAX_LABEL_VALUE_BYTES + 1));
    errno = host_errno;
    return texts;
}

static const char *keep(const char *text, size_t limit_bytes) {
    const size_t length = strnlen(text, limit_bytes);
    char *kept = &texts[text_bytes];
    text_bytes += length + 1;
    atomic_signal_fence(memory_order_seq_cst);
    return memcpy(kept, text, length);
}

static hf_label_id insert(hf_label_entry entry) {
    const hf_label_id id = ++last_id;
    if (!entry.is_heap && !entry.other) entry.other = id;
    hf_label_table[id] = entry;
    uint64_t at = entry.hash;
    while (slots[at % SLOTS]) at++;
    slots[at % SLOTS] = id;
    return id;
}

static bool is_thread_label_name(const char *name) {
    const hf_ledger_description *instance = &hf_settings.description;
    for (uint32_t i = 0; i < instance->label_count; i++)
        if (strcmp(instance->labels[i].name, name) == 0) return false;
    return !is_too_long(name, HF_MAX_LABEL_NAME_BYTES) && hf_ledger_is_label_name(name) && strcmp(name, HEAP) != 0;
}

static hf_label_id refuse(hf_bad_call kind) {
    hf_calls_count_bad(kind);
    return 0;
}

static hf_label_id find_name(const char *name, uint64_t name_hash) {
    const uint64_t hash = hash_pair(name_hash, OTHER);
    hf_label_id id = look_up(hash);
    if (id) return id;
    if (!is_thread_label_name(name) || name_count == MAX_NAMES) return refuse(HF_BAD_LABEL_NAME);
    if (!hf_lock_take(&hf_self->lock)) return refuse(HF_BAD_REENTRY);
    id = look_up(hash);
    if (!id && name_count < MAX_NAMES && has_texts()) {
        name_count++;
        id = insert((hf_label_entry){hash, keep(name, HF_MAX_LABEL_NAME_BYTES), .value = OTHER});
    }
    hf_lock_release(&hf_self->lock);
    return id ? id : refuse(HF_BAD_LABEL_NAME);
}

static bool has_room_for_value(hf_label_id other) {
    return value_count < MAX_VALUES && values_of_name[other] < MAX_VALUES_OF_A_NAME;
}

static hf_label_id add_value(hf_label_id other, uint64_t hash, const char *value) {
    if (is_too_long(value, HF_MAX_LABEL_VALUE_BYTES)) return refuse(HF_BAD_LABEL_VALUE);
    if (!has_room_for_value(other)) return 0;
    if (!hf_lock_take(&hf_self->lock)) return refuse(HF_BAD_REENTRY);
    hf_label_id id = look_up(hash);
    if (!id && has_room_for_value(other)) {
        value_count++;
        values_of_name[other]++;
        value = keep(value, HF_MAX_LABEL_VALUE_BYTES);
        id = insert((hf_label_entry){hash, hf_label_table[other].name, value, .other = other});
    }
    hf_lock_release(&hf_self->lock);
    return id;
}

hf_label_id hf_label_find(const char *name, const char *value) {
    if (!name) return refuse(HF_BAD_LABEL_NAME);
    const uint64_t name_hash = hash_name(name);
    if (!value) return find_name(name, name_hash);
    const uint64_t hash = hash_pair(name_hash, value);
    hf_label_id id = look_up(hash);
    if (id) return id;
    const hf_label_id other = find_name(name, name_hash);
    id = other ? add_value(other, hash, value) : 0;
    return id ? id : other;
}

hf_label_id hf_label_find_heap(const char *name) {
    if (!name || !*name || is_too_long(name, HF_MAX_LABEL_VALUE_BYTES) || strcmp(name, "malloc") == 0)
        return refuse(HF_BAD_HEAP_NAME);
    /* Apart from the hashes of threads' labels, so that hf_set_label cannot find a heap. */
    const uint64_t hash = hash_pair(~hash_name(HEAP), name);
    hf_label_id id = look_up(hash);
    if (id) return id;
    if (!hf_lock_take(&hf_self->lock)) return refuse(HF_BAD_REENTRY);
    id = look_up(hash);
    if (!id && heap_count < MAX_HEAPS && has_texts()) {
        heap_count++;
        id = insert((hf_label_entry){hash, HEAP, keep(name, HF_MAX_LABEL_VALUE_BYTES), .is_heap = true});
    }
    hf_lock_release(&hf_self->lock);
    return id ? id : refuse(HF_BAD_HEAP_NAME);
}
