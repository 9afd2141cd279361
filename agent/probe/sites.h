/* Finds the ledger row for a stack, a size class and the thread's labels, and adds what the ledger lacks. Stacks are
 * told apart by 64-bit hashes alone: in a full ledger, two are confused with a chance below 10^-9. The caller
 * serialises all calls but the two about unloading. */
#pragma once

#include "ledger/writer.h"
#include "probe/key_map.h"
#include "probe/labels.h"
#include "unwind/unwind.h"

enum { HF_SITES_KNOWN_MODULES = 64 };

/* All zeros is ready for a new ledger. */
typedef struct {
    /* By addresses in this process, which lose their meaning when a library is unloaded. */
    hf_key_map rows_by_address;
    _Atomic uint64_t unloads;
    _Atomic int unloading;
    uint64_t known_unloads;
    unsigned known_count;
    struct {
        uintptr_t start, size_bytes, bias;
        uint64_t number;
    } known[HF_SITES_KNOWN_MODULES];

    /* By frames as the ledger has them, so that a library which is loaded again adds nothing. */
    hf_key_map stacks, rows, texts;
} hf_sites;

/* A row's index, with this bit if the row is an overflow stack's, or has lost its labels' values. */
enum { HF_SITE_OVERFLOWED = 1 << 24 };

int32_t hf_sites_add(hf_sites *sites, hf_ledger_writer *ledger, uint64_t key, uintptr_t *pcs, hf_unwind_result stack,
                     unsigned size_class);

/* The steps of hf_sites_add, which may change errno. Each index may be HF_LEDGER_NO_ROOM. */
int32_t hf_sites_add_stack(hf_sites *sites, hf_ledger_writer *ledger, uint64_t key, const uint64_t *words,
                           uint32_t count, unsigned flags);
int32_t hf_sites_find_stack(hf_sites *sites, hf_ledger_writer *ledger, uintptr_t *pcs, hf_unwind_result walk,
                            bool may_add);
int32_t hf_sites_find_row(hf_sites *sites, hf_ledger_writer *ledger, uint32_t stack, unsigned size_class, bool may_add);
void hf_sites_remember(hf_sites *sites, uint64_t key, int32_t site);

HF_INLINE uint64_t hf_sites_key(hf_sites *sites, uint64_t stack_hash, unsigned size_class) {
    /* Within dlclose, any address may pass to another library at any moment. */
    if (HF_UNLIKELY(sites->unloading > 0)) sites->unloads++;
    return stack_hash + hf_thread_labels.hash + (sites->unloads << 8 | size_class) * UINT64_C(0x9e3779b97f4a7c15);
}

/* HF_LEDGER_NO_ROOM if not even an overflow row can be had. It may overwrite `pcs`, and keeps errno. */
HF_INLINE int32_t hf_sites_find(hf_sites *sites, hf_ledger_writer *ledger, uintptr_t *pcs, hf_unwind_result stack,
                                unsigned size_class) {
    const uint64_t key = hf_sites_key(sites, stack.hash, size_class);
    const int32_t site = hf_key_map_get(&sites->rows_by_address, key);
    return HF_UNLIKELY(site == HF_KEY_ABSENT) ? hf_sites_add(sites, ledger, key, pcs, stack, size_class) : site;
}

static inline void hf_sites_begin_unload(hf_sites *sites) { sites->unloading++; }

static inline void hf_sites_end_unload(hf_sites *sites) {
    sites->unloads++;
    sites->unloading--;
}
