#include "probe/record.h"

#include <errno.h>

#include "base/clock.h"
#include "probe/instance.h"
#include "probe/lifetimes.h"
#include "probe/next.h"
#include "probe/settings.h"
#include "probe/statistics.h"
#include "probe/ticker.h"
#include "summary/exponential.h"

/* These outlast a fork, since the blocks do. A child's ledger starts at zero, and its ancestors' samples count only in
 * `inherited`, or N workers would report a shared heap N + 1 times. */
static hf_live_table live;
static uint32_t generation;
static hf_tally inherited;

static HF_THREAD_LOCAL hf_ticker ticker;

HF_INLINE bool is_exact(void) { return hf_settings.description.sample_bytes == 1; }

/* The same for a block's free as for its allocation, to the last bit. */
HF_INLINE hf_tally weigh(const hf_live_sample *sample) {
    hf_tally tally = {.bytes = (double)(int64_t)sample->size_bytes, .objects = 1, .samples = 1};
    double slack_bytes = sample->slack_bytes;
    if (!is_exact()) {
        tally = hf_tally_of_sample(sample->size_bytes, hf_settings.description.sample_bytes);
        slack_bytes = hf_nearest(slack_bytes * tally.objects);
    }
    if (hf_next.usable_size) tally.usable_bytes = tally.bytes + slack_bytes;
    tally.birth_byte_s = tally.bytes * ((double)(int64_t)sample->birth_ns * 1e-9);
    return tally;
}

static void inherit(const hf_live_sample *sample) {
    const hf_tally tally = weigh(sample);
    hf_tally_add(&inherited, &tally);
}

static HF_NOINLINE void take_over_live_table(hf_instance *self) {
    hf_live_mend(&live);
    generation++;
    self->has_live_table = true;
}

HF_INLINE bool enter(hf_instance *self) {
    if (HF_UNLIKELY(!hf_lock_take(&self->lock))) return false;
    if (HF_UNLIKELY(!self->has_live_table)) take_over_live_table(self);
    return true;
}

static HF_NOINLINE bool open_ledger(hf_instance *self, const char *warning) {
    if (self->has_failed || !hf_instance_open_ledger(warning)) return false;
    inherited = (hf_tally){0};
    hf_live_visit(&live, inherit);
    hf_ledger_set_inherited(&self->ledger, &inherited);
    return true;
}

static HF_NOINLINE bool prepare_first_sample(hf_instance *self) {
    if (!self->ledger.file && !open_ledger(self, NULL)) return false;
    hf_instance_confirm();
    return true;
}

static void count_loss(hf_instance *self, hf_loss_kind kind) {
    hf_ledger_file *file = self->file;
    if (file) hf_ledger_count_loss(file, kind);
}

static HF_NOINLINE void count_inherited_free(hf_instance *self, const hf_live_sample *sample) {
    if (!self->ledger.file) return;
    const hf_tally tally = weigh(sample);
    hf_tally_add_weighted(&inherited, &tally, -1);
    if (inherited.samples < 1) inherited = (hf_tally){0};
    hf_ledger_set_inherited(&self->ledger, &inherited);
}

/* Read it under the lock, so that the ledger's times are in order. */
HF_INLINE uint64_t age_now_ns(hf_instance *self) {
    /* A child that has no start yet has no sample of its own to time. */
    if (HF_UNLIKELY(!self->pid)) return 0;
    const int64_t age_ns = (is_exact() ? hf_ticker_now_ns(&ticker) : hf_clock_mono_ns()) - self->start_mono_ns;
    if (age_ns > self->latest_age_ns) self->latest_age_ns = age_ns;
    return (uint64_t)self->latest_age_ns;
}

/* A block has a lifetime only if the host was seen to free it. */
HF_INLINE void count_end(hf_instance *self, const hf_live_sample *sample, uint64_t age_ns, bool was_seen) {
    if (HF_UNLIKELY(sample->generation != generation)) {
        count_inherited_free(self, sample);
        return;
    }
    const hf_tally tally = weigh(sample);
    hf_ledger_leave_cohort(&self->ledger, sample->cohort, &tally);
    if (was_seen) hf_lifetimes_count(&self->freed_rows, &self->ledger, sample->row, &tally, age_ns - sample->birth_ns);
    hf_ledger_count_free(&self->ledger, sample->row, &tally, age_ns);
}

HF_INLINE void count_free(hf_instance *self, const hf_live_sample *sample) {
    count_end(self, sample, age_now_ns(self), true);
}

static HF_NOINLINE void count_unseen_free(hf_instance *self, const hf_live_sample *sample, uint64_t age_ns) {
    count_end(self, sample, age_ns, false);
}

/* A block that is still in the table when its address comes back was freed by a way that the probe does not see. */
HF_INLINE void settle_stale(hf_instance *self, uintptr_t address, uint64_t age_ns) {
    hf_live_link *link = hf_live_find(&live, address);
    if (HF_UNLIKELY(link)) {
        const hf_live_sample stale = hf_live_remove(&live, link);
        count_unseen_free(self, &stale, age_ns);
    }
}

/* A sample that cannot be followed counts as freed at once, where it would otherwise look like a leak. */
static HF_NOINLINE void count_untracked(hf_instance *self, const hf_live_sample *sample) {
    count_unseen_free(self, sample, age_now_ns(self));
    count_loss(self, HF_LOSS_UNTRACKED_SAMPLES);
}

static HF_NOINLINE bool grow_live_table(void) {
    const int host_errno = errno;
    const bool has_grown = hf_live_grow(&live);
    errno = host_errno;
    return has_grown;
}

HF_INLINE void track(hf_instance *self, uintptr_t address, const hf_live_sample *sample) {
    if (hf_live_has_room(&live) || grow_live_table())
        hf_live_insert(&live, address, *sample);
    else
        count_untracked(self, sample);
}

HF_INLINE uint32_t slack_of(const void *block, size_t size_bytes) {
    const size_t usable_bytes = hf_next.usable_size ? hf_next.usable_size((void *)block) : 0;
    const size_t slack_bytes = usable_bytes > size_bytes ? usable_bytes - size_bytes : 0;
    return slack_bytes < UINT32_MAX ? (uint32_t)slack_bytes : UINT32_MAX;
}

void hf_record_alloc(const void *block, size_t size_bytes, const hf_unwind_start *caller) {
    hf_instance *self = hf_self;
    hf_live_prefetch(&live, (uintptr_t)block);
    uintptr_t pcs[HF_MAX_STACK_DEPTH];
    const hf_unwind_result stack = hf_unwind(pcs, HF_MAX_STACK_DEPTH, caller);
    const uint32_t slack_bytes = slack_of(block, size_bytes);
    if (!enter(self)) {
        count_loss(self, HF_LOSS_DROPPED_SAMPLES);
        return;
    }
    int32_t site = HF_LEDGER_NO_ROOM;
    if (self->is_confirmed || prepare_first_sample(self))
        site = hf_sites_find(&self->sites, &self->ledger, pcs, stack, hf_size_class_of(size_bytes));
    if (HF_UNLIKELY(site == HF_LEDGER_NO_ROOM)) {
        hf_lock_release(&self->lock);
        count_loss(self, HF_LOSS_DROPPED_SAMPLES);
        return;
    }
    if (HF_UNLIKELY(site & HF_SITE_OVERFLOWED)) count_loss(self, HF_LOSS_OVERFLOW_SAMPLES);
    if (HF_UNLIKELY(stack.cut)) count_loss(self, HF_LOSS_TRUNCATED_STACKS);

    const uint64_t age_ns = age_now_ns(self);
    settle_stale(self, (uintptr_t)block, age_ns);
    hf_live_sample sample = {.size_bytes = size_bytes,
                             .birth_ns = age_ns,
                             .row = (uint32_t)site % HF_SITE_OVERFLOWED,
                             .slack_bytes = slack_bytes,
                             .generation = generation};
    const hf_tally tally = weigh(&sample);
    hf_ledger_count_alloc(&self->ledger, sample.row, size_bytes, &tally, age_ns);
    sample.cohort = hf_ledger_join_cohort(&self->ledger, sample.row, &tally, age_ns);
    track(self, (uintptr_t)block, &sample);
    hf_lock_release(&self->lock);
    if (HF_UNLIKELY(age_ns >= self->uplink_check_age_ns)) hf_instance_check_uplink(age_ns);
    if (HF_UNLIKELY(age_ns >= self->statistics_age_ns)) hf_statistics_refresh(age_ns, (double)size_bytes - tally.bytes);
}

/* If it is true, the caller has the lock. */
HF_INLINE bool enter_and_remove(hf_live_sample *out, hf_instance *self, const void *block) {
    const uintptr_t address = (uintptr_t)block;
    /* In exact mode nearly every block is there, and the first look would be wasted. */
    if (!address || (!is_exact() && hf_live_lacks(&live, address))) return false;
    if (!enter(self)) {
        count_loss(self, HF_LOSS_DROPPED_FREES);
        return false;
    }
    hf_live_link *link = hf_live_find(&live, address);
    if (link) {
        *out = hf_live_remove(&live, link);
        return true;
    }
    hf_lock_release(&self->lock);
    return false;
}

void hf_record_free(const void *block) {
    hf_instance *self = hf_self;
    hf_live_sample sample;
    if (!enter_and_remove(&sample, self, block)) return;
    const uint64_t age_ns = age_now_ns(self);
    count_end(self, &sample, age_ns, true);
    hf_lock_release(&self->lock);
    if (HF_UNLIKELY(age_ns >= self->statistics_age_ns)) hf_statistics_refresh(age_ns, (double)sample.size_bytes);
}

bool hf_record_detach(hf_live_sample *out, const void *block) {
    if (!enter_and_remove(out, hf_self, block)) return false;
    hf_lock_release(&hf_self->lock);
    return true;
}

void hf_record_free_detached(const hf_live_sample *sample) {
    hf_instance *self = hf_self;
    if (!enter(self)) {
        count_loss(self, HF_LOSS_DROPPED_FREES);
        return;
    }
    count_free(self, sample);
    hf_lock_release(&self->lock);
}

void hf_record_reattach(const void *block, const hf_live_sample *sample) {
    hf_instance *self = hf_self;
    if (!enter(self)) {
        count_loss(self, HF_LOSS_DROPPED_FREES);
        return;
    }
    track(self, (uintptr_t)block, sample);
    hf_lock_release(&self->lock);
}

void hf_record_open(const char *warning) {
    hf_instance *self = hf_self;
    if (!enter(self)) return;
    const bool is_open = self->ledger.file || open_ledger(self, warning);
    if (is_open && warning) hf_ledger_warn(&self->ledger, warning);
    hf_lock_release(&self->lock);
    if (is_open) hf_instance_check_uplink(hf_instance_age_ns());
}
