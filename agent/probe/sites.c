#include "probe/sites.h"

#include <errno.h>
#include <link.h>

#include "probe/complain.h"
#include "probe/modules.h"
#include "probe/sampler.h"
#include "probe/settings.h"
#include "probe/sites_labelled.h"
#include "unwind/hash.h"

/* Past this, the map by address starts again. */
enum { MAX_REMEMBERED_SITES = 3 * HF_LEDGER_MAX_ROWS };

_Static_assert(sizeof(uintptr_t) == sizeof(uint64_t), "return addresses become frames in place");

/* Gives the module's place among the known ones, or -1 if the address is in none. */
static HF_NOINLINE int learn_module(hf_sites *sites, hf_ledger_writer *ledger, uintptr_t address) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0) return -1;
    hf_ledger_module_entry entry = hf_settings.executable;
    if (*found.dlfo_link_map->l_name) hf_module_describe(&entry, &found);
    const int32_t index = hf_ledger_add_module(ledger, &entry);
    const unsigned at = sites->known_count++ % HF_SITES_KNOWN_MODULES;
    sites->known[at].start = (uintptr_t)found.dlfo_map_start;
    sites->known[at].size_bytes = (uintptr_t)found.dlfo_map_end - (uintptr_t)found.dlfo_map_start;
    sites->known[at].bias = found.dlfo_link_map->l_addr;
    sites->known[at].number = index == HF_LEDGER_NO_ROOM ? 0 : (uint64_t)index + 1;
    return (int)at;
}

static bool module_holds(const hf_sites *sites, int at, uintptr_t address) {
    return address - sites->known[at].start < sites->known[at].size_bytes;
}

static int find_module(hf_sites *sites, hf_ledger_writer *ledger, uintptr_t address) {
    for (unsigned at = 0; at < sites->known_count && at < HF_SITES_KNOWN_MODULES; at++)
        if (module_holds(sites, (int)at, address)) return (int)at;
    return learn_module(sites, ledger, address);
}

/* The linker's names for the two ends of this library's code. */
extern HF_HIDDEN const char __ehdr_start[], _etext[];

/* Gives the new depth. A hook is among the outer frames if what it forwarded to allocates, as dlclose may. */
static uint32_t make_frames(hf_sites *sites, hf_ledger_writer *ledger, uintptr_t *pcs, uint32_t depth) {
    const uint64_t unloads = sites->unloads;
    if (sites->known_unloads != unloads) sites->known_count = 0;
    sites->known_unloads = unloads;
    int at = -1;
    uint32_t kept = 0;
    for (const uintptr_t *pc = pcs; pc < pcs + depth; pc++) {
        if (*pc - (uintptr_t)__ehdr_start < (uintptr_t)(_etext - __ehdr_start) && (kept || pc + 1 < pcs + depth))
            continue;
        if (at < 0 || !module_holds(sites, at, *pc - 1)) at = find_module(sites, ledger, *pc - 1);
        const bool named = at >= 0 && sites->known[at].number;
        pcs[kept++] =
            named ? sites->known[at].number << HF_LEDGER_FRAME_MODULE_SHIFT | (*pc - sites->known[at].bias) : 0;
    }
    return kept;
}

int32_t hf_sites_add_stack(hf_sites *sites, hf_ledger_writer *ledger, uint64_t key, const uint64_t *words,
                           uint32_t count, unsigned flags) {
    if (!hf_key_map_reserve(&sites->stacks)) return HF_LEDGER_NO_ROOM;
    const int32_t stack = hf_ledger_add_stack(ledger, words, count, flags);
    if (stack != HF_LEDGER_NO_ROOM) hf_key_map_put(&sites->stacks, key, stack);
    return stack;
}

int32_t hf_sites_find_stack(hf_sites *sites, hf_ledger_writer *ledger, uintptr_t *pcs, hf_unwind_result walk,
                            bool may_add) {
    walk.depth = make_frames(sites, ledger, pcs, walk.depth);
    const uint64_t key = hf_stack_result(pcs, walk.depth, walk.cut).hash;
    const int32_t stack = hf_key_map_get(&sites->stacks, key);
    if (stack != HF_KEY_ABSENT) return stack;
    if (!may_add) return HF_LEDGER_NO_ROOM;
    return hf_sites_add_stack(sites, ledger, key, pcs, walk.depth, walk.cut ? HF_LEDGER_STACK_CUT : 0);
}

int32_t hf_sites_find_row(hf_sites *sites, hf_ledger_writer *ledger, uint32_t stack, unsigned size_class,
                          bool may_add) {
    const uint64_t key = hf_scramble((uint64_t)stack << 8 | size_class);
    int32_t row = hf_key_map_get(&sites->rows, key);
    if (row != HF_KEY_ABSENT) return row;
    if (!may_add || !hf_key_map_reserve(&sites->rows)) return HF_LEDGER_NO_ROOM;
    row = hf_ledger_add_row(ledger, stack, size_class);
    if (row != HF_LEDGER_NO_ROOM) hf_key_map_put(&sites->rows, key, row);
    return row;
}

void hf_sites_remember(hf_sites *sites, uint64_t key, int32_t site) {
    if (sites->rows_by_address.count >= MAX_REMEMBERED_SITES) hf_key_map_clear(&sites->rows_by_address);
    if (site != HF_LEDGER_NO_ROOM && hf_key_map_reserve(&sites->rows_by_address))
        hf_key_map_put(&sites->rows_by_address, key, site);
}

int32_t hf_sites_add(hf_sites *sites, hf_ledger_writer *ledger, uint64_t key, uintptr_t *pcs, hf_unwind_result walk,
                     unsigned size_class) {
    const int host_errno = errno;
    const int32_t stack = hf_sites_find_stack(sites, ledger, pcs, walk, true);
    int32_t site = stack;
    if (stack != HF_LEDGER_NO_ROOM)
        site = hf_thread_labels.hash ? hf_sites_find_labelled_row(sites, ledger, (uint32_t)stack, size_class)
                                     : hf_sites_find_row(sites, ledger, (uint32_t)stack, size_class, true);
    if (site == HF_LEDGER_NO_ROOM) {
        site = hf_sites_find_row(sites, ledger, HF_LEDGER_OVERFLOW_STACK, size_class, true);
        if (site == HF_LEDGER_NO_ROOM)
            site = hf_sites_find_row(sites, ledger, HF_LEDGER_OVERFLOW_STACK, HF_SIZE_CLASS_UNKNOWN, true);
        if (site != HF_LEDGER_NO_ROOM) site |= HF_SITE_OVERFLOWED;
        if (ledger->is_out_of_space) hf_complain_once(HF_LEDGER_OUT_OF_SPACE, "the totals stay right");
    }
    hf_sites_remember(sites, key, site);
    errno = host_errno;
    return site;
}
