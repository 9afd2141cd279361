#include "unwind/x86_64/rules.h"

#include <errno.h>
#include <sys/mman.h>

#include "unwind/loader.h"
#include "unwind/x86_64/cfi.h"
#include "unwind/x86_64/readable.h"

_Alignas(4096) _Atomic hf_rule hf_rule_cache[HF_RULE_WAYS][HF_RULE_SETS];
/* Spares hf_rules_forget the pages of ways that were never written. */
static atomic_bool way_used[HF_RULE_WAYS];

/* An offset as a number of words from 1 to `max_words`, or 0 if it is not one. */
static hf_rule whole_words(int64_t offset_bytes, hf_rule max_words) {
    const hf_rule words = (hf_rule)offset_bytes / HF_WORD_BYTES;
    return offset_bytes % HF_WORD_BYTES == 0 && words <= max_words ? words : 0;
}

static hf_rule condense(const hf_cfi_row *row) {
    const hf_place cfa = row->cfa, pc = row->registers[HF_REGISTER_PC], fp = row->registers[HF_REGISTER_FP];
    if (pc.kind == HF_PLACE_UNDEFINED) return HF_RULE_OUTERMOST;

    const hf_rule frame_words = whole_words(cfa.operand, UINT16_MAX);
    const hf_rule saved_fp_words = fp.kind == HF_PLACE_AT_CFA ? whole_words(-(int64_t)fp.operand, UINT8_MAX) : 0;
    const bool plain_cfa = cfa.kind == HF_PLACE_IS_REGISTER && frame_words != 0 &&
                           (cfa.base == HF_REGISTER_SP || cfa.base == HF_REGISTER_FP) &&
                           row->registers[HF_REGISTER_SP].kind == HF_PLACE_UNCHANGED;
    const bool plain_pc = pc.kind == HF_PLACE_AT_CFA && pc.operand == -HF_WORD_BYTES;
    const bool plain_fp = fp.kind == HF_PLACE_UNCHANGED || (saved_fp_words != 0 && saved_fp_words <= frame_words);
    if (!plain_cfa || !plain_pc || !plain_fp) return HF_RULE_GENERAL;
    return (cfa.base == HF_REGISTER_SP ? HF_RULE_FROM_SP : HF_RULE_FROM_FP) | saved_fp_words << HF_RULE_SAVED_FP_SHIFT |
           frame_words;
}

/* One call costs a quarter of the two faults that each page would take. A kernel before 5.14 refuses it. */
static void back_first_way(void) {
    const int host_errno = errno;
    madvise((void *)hf_rule_cache, sizeof *hf_rule_cache, MADV_POPULATE_WRITE);
    errno = host_errno;
}

/* Puts the rule in the first way and moves the others along. A race can lose or repeat a rule, never mix two. */
static void insert(uintptr_t pc, hf_rule rule) {
    const uintptr_t tag = pc / HF_RULE_SETS;
    if (tag > UINT64_MAX >> HF_RULE_TAG_SHIFT) return;
    rule |= tag << HF_RULE_TAG_SHIFT;
    if (!atomic_load(&way_used[0])) back_first_way();
    for (unsigned way = 0; way < HF_RULE_WAYS && rule != 0; way++) {
        atomic_store(&way_used[way], true);
        rule = atomic_exchange(&hf_rule_cache[way][pc % HF_RULE_SETS], rule);
    }
}

static __attribute__((noinline)) hf_rule decode(uintptr_t pc) {
    hf_fde fde;
    hf_cfi_row row;
    hf_rule rule = HF_RULE_DEAD_END;
    const hf_fde_search search = hf_fde_find(&fde, pc - 1);
    /* Generated code goes away with no dlclose, and a module may take its place. */
    if (search == HF_FDE_NO_MODULE) return rule;
    if (search == HF_FDE_FOUND && hf_cfi_run(&row, &fde, pc - 1))
        rule = fde.signal_frame ? HF_RULE_GENERAL : condense(&row);
    else if (hf_is_loader_entry(pc))
        rule = HF_RULE_OUTERMOST;
    insert(pc, rule);
    return rule;
}

hf_rule hf_rule_find_slow(uintptr_t pc) {
    for (unsigned way = 1; way < HF_RULE_WAYS && atomic_load_explicit(&way_used[way], memory_order_relaxed); way++) {
        const hf_rule rule = atomic_load_explicit(&hf_rule_cache[way][pc % HF_RULE_SETS], memory_order_relaxed);
        if (rule >> HF_RULE_TAG_SHIFT == pc / HF_RULE_SETS) return rule;
    }
    return decode(pc);
}

void hf_rules_forget(void) {
    for (unsigned way = 0; way < HF_RULE_WAYS && atomic_load(&way_used[way]); way++)
        for (unsigned set = 0; set < HF_RULE_SETS; set++)
            if (atomic_load_explicit(&hf_rule_cache[way][set], memory_order_relaxed) != 0)
                atomic_store_explicit(&hf_rule_cache[way][set], 0, memory_order_relaxed);
}
