/* hf_add_work. */
#include "heapfleet.h"

#include "probe/calls.h"

static _Atomic unsigned stripes_given;
static HF_THREAD_LOCAL unsigned stripe; /* 0 until the thread has one. */

static HF_NOINLINE int32_t add_unit(hf_instance *self, const char *unit) {
    if (!hf_lock_take(&self->lock)) return HF_LEDGER_NO_ROOM;
    const int32_t index = hf_ledger_add_work_unit(&self->ledger, unit);
    hf_lock_release(&self->lock);
    return index;
}

void hf_add_work(const char *unit, uint64_t count) {
    hf_ledger_file *file = hf_calls_ledger();
    if (!file) return;
    int32_t index = unit ? hf_ledger_find_work_unit(file, unit) : HF_LEDGER_NO_ROOM;
    if (HF_UNLIKELY(index == HF_LEDGER_NO_ROOM) && unit) index = add_unit(hf_self, unit);
    if (HF_UNLIKELY(!stripe)) stripe = ++stripes_given;
    if (index == HF_LEDGER_NO_ROOM)
        hf_ledger_count_loss(file, HF_LOSS_DROPPED_WORK);
    else
        hf_ledger_count_work(file, stripe, index, count);
}
