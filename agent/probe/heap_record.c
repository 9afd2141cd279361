#include "probe/heap_record.h"

#include <errno.h>

#include "probe/calls.h"
#include "probe/lifetimes.h"
#include "summary/exponential.h"

/* Freeing an arena lets other threads have the lock after this many samples. */
enum { FREES_PER_TURN = 256 };

/* For one sample, and for all together. A reader takes much larger figures for corruption, and so does the server. */
static const double MAX_WEIGHED = 0x1p46, MAX_WEIGHED_IN_ALL = 0x1p59, MAX_SQUARES_IN_ALL = 0x1p99;

/* The same for a block's free as for its allocation, to the last bit. */
static hf_tally weigh(const hf_heap_block *sample) {
    const double size = (double)sample->size_bytes, bytes = hf_nearest(size * sample->weight);
    const double objects_variance = sample->weight * (sample->weight - 1);
    return (hf_tally){.bytes = bytes,
                      .objects = sample->weight,
                      .bytes_variance = size * size * objects_variance,
                      .objects_variance = objects_variance,
                      .samples = 1,
                      .birth_byte_s = bytes * ((double)sample->birth_ns * 1e-9)};
}

/* As hf_lifetimes_count, but what does not fit stays in its own heap, and malloc's keeps a quarter of the table. */
static void count_lifetime(hf_instance *self, hf_label_id heap, uint32_t row, const hf_tally *tally,
                           uint64_t lifetime_ns) {
    hf_ledger_writer *ledger = &self->ledger;
    const unsigned lifetime_class = hf_lifetime_class_of(lifetime_ns);
    uint32_t stack = ledger->file->rows[row].stack;
    int32_t freed_row = hf_key_map_get(&self->freed_rows, hf_lifetimes_key(stack, lifetime_class));
    if (freed_row == HF_KEY_ABSENT) {
        const int host_errno = errno;
        if (self->freed_rows.count >= HF_LEDGER_MAX_FREED_ROWS / 4 * 3)
            stack = ledger->file->rows[hf_sites_heap_overflow_row(&self->sites, ledger, heap)].stack;
        freed_row = hf_lifetimes_find_or_add(&self->freed_rows, ledger, stack, lifetime_class);
        errno = host_errno;
    }
    if (freed_row != HF_LEDGER_NO_ROOM) hf_ledger_count_lifetime(ledger, freed_row, tally);
}

static hf_tally count_end(hf_instance *self, const hf_heap_block *sample, uint64_t age_ns) {
    const hf_tally tally = weigh(sample);
    hf_ledger_leave_cohort(&self->ledger, sample->cohort, &tally);
    hf_ledger_count_heap_free(&self->ledger, sample->row, &tally, age_ns);
    return tally;
}

static void free_entry(hf_instance *self, hf_label_id heap, uint32_t number, uint64_t age_ns) {
    const hf_heap_block sample = hf_heap_table_remove(&self->heap_blocks, number);
    const hf_tally tally = count_end(self, &sample, age_ns);
    count_lifetime(self, heap, sample.row, &tally, age_ns - sample.birth_ns);
}

/* A block that is still there when its name comes back was freed untold, at a time that nobody knows. */
static void settle_stale(hf_instance *self, hf_heap_key key, uint64_t age_ns) {
    const uint32_t number = hf_heap_table_find(&self->heap_blocks, key);
    if (!number) return;
    const hf_heap_block stale = hf_heap_table_remove(&self->heap_blocks, number);
    count_end(self, &stale, age_ns);
}

static bool enter(hf_instance *self, hf_loss_kind otherwise) {
    if (hf_lock_take(&self->lock)) return true;
    hf_ledger_count_loss(self->file, otherwise);
    return false;
}

static bool admit(hf_instance *self, const hf_heap_block *sample) {
    const double weighed = sample->weight * (double)(sample->size_bytes ? sample->size_bytes : 1);
    if (!(sample->weight >= 1 && weighed <= MAX_WEIGHED && self->heaps_weighed <= MAX_WEIGHED_IN_ALL &&
          self->heaps_weighed_squares <= MAX_SQUARES_IN_ALL))
        return false;
    self->heaps_weighed += weighed;
    self->heaps_weighed_squares += weighed * weighed;
    return true;
}

static void count_alloc(hf_instance *self, hf_label_id heap, const void *arena, const void *block,
                        hf_heap_block *sample) {
    const uint64_t age_ns = sample->birth_ns;
    const hf_tally tally = weigh(sample);
    settle_stale(self, hf_block_key(heap, block), age_ns);
    hf_ledger_count_heap_alloc(&self->ledger, sample->row, &tally, age_ns);
    sample->cohort = hf_ledger_join_cohort(&self->ledger, sample->row, &tally, age_ns);
    if (block && hf_heap_table_add(&self->heap_blocks, hf_arena_key(heap, arena), hf_block_key(heap, block), sample))
        return;
    /* A sample that cannot be followed counts as freed at once, where it would otherwise look like a leak. */
    count_end(self, sample, age_ns);
    hf_ledger_count_loss(self->file, HF_LOSS_UNTRACKED_SAMPLES);
}

void hf_heap_record_alloc(hf_label_id heap, const void *arena, const void *block, hf_heap_block sample,
                          hf_heap_stack *stack) {
    hf_instance *self = hf_self;
    hf_ledger_file *file = hf_calls_ledger();
    if (!file || !enter(self, HF_LOSS_DROPPED_SAMPLES)) return;
    if (!admit(self, &sample)) {
        hf_lock_release(&self->lock);
        hf_ledger_count_bad_call(file, HF_BAD_SAMPLE);
        return;
    }
    const int32_t site =
        hf_sites_find_in_heap(&self->sites, &self->ledger, heap, stack, hf_size_class_of(sample.size_bytes));
    sample.birth_ns = hf_instance_age_ns();
    if (site == HF_LEDGER_NO_ROOM) {
        hf_ledger_count_loss(file, HF_LOSS_DROPPED_SAMPLES);
    } else {
        if (site & HF_SITE_OVERFLOWED) hf_ledger_count_loss(file, HF_LOSS_OVERFLOW_SAMPLES);
        if (stack->walk.cut) hf_ledger_count_loss(file, HF_LOSS_TRUNCATED_STACKS);
        sample.row = (uint32_t)site % HF_SITE_OVERFLOWED;
        count_alloc(self, heap, arena, block, &sample);
    }
    hf_lock_release(&self->lock);
    if (sample.birth_ns >= self->uplink_check_age_ns) hf_instance_check_uplink(sample.birth_ns);
}

void hf_heap_record_free(hf_label_id heap, const void *block) {
    hf_instance *self = hf_self;
    if (!enter(self, HF_LOSS_DROPPED_FREES)) return;
    const uint32_t number = hf_heap_table_find(&self->heap_blocks, hf_block_key(heap, block));
    if (number) free_entry(self, heap, number, hf_instance_age_ns());
    hf_lock_release(&self->lock);
}

/* False once none is left that was born by then. */
static bool free_oldest(hf_instance *self, hf_label_id heap, const void *arena, uint64_t age_ns) {
    const uint32_t number = hf_heap_table_oldest(&self->heap_blocks, hf_arena_key(heap, arena));
    if (!number || self->heap_blocks.entries[number].block.birth_ns > age_ns) return false;
    free_entry(self, heap, number, age_ns);
    return true;
}

void hf_heap_record_free_arena(hf_label_id heap, const void *arena) {
    hf_instance *self = hf_self;
    const uint64_t age_ns = hf_instance_age_ns();
    for (bool has_more = true; has_more && enter(self, HF_LOSS_DROPPED_FREES); hf_lock_release(&self->lock))
        for (int i = 0; has_more && i < FREES_PER_TURN; i++) has_more = free_oldest(self, heap, arena, age_ns);
}

void hf_heap_record_move(hf_label_id heap, const void *from, const void *to) {
    hf_instance *self = hf_self;
    if (!enter(self, HF_LOSS_DROPPED_FREES)) return;
    const uint32_t number = hf_heap_table_find(&self->heap_blocks, hf_block_key(heap, from));
    if (number) {
        settle_stale(self, hf_block_key(heap, to), hf_instance_age_ns());
        hf_heap_table_rename(&self->heap_blocks, number, (uintptr_t)to);
    }
    hf_lock_release(&self->lock);
}
