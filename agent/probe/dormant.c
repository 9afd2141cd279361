#include "probe/dormant.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "probe/modules.h"
#include "probe/next.h"

typedef struct dl_phdr_info module;

typedef struct {
    hf_dormant_hook *const *hooks;
    size_t count;
} hook_list;

bool hf_dormant_find(hf_dormant_hook *const *hooks, size_t count) {
    bool has_any = false;
    if (strcmp(hf_next_name(), "glibc") == 0) return false;
    for (size_t i = 0; i < count; i++) {
        void *next = hf_next_find(hooks[i]->name);
        if (!next || !hf_in_same_module(next, hf_next.malloc)) continue;
        hooks[i]->next = next;
        has_any = true;
    }
    return has_any;
}

static uintptr_t page_of(uintptr_t address) { return address & -getauxval(AT_PAGESZ); }

/* -1 for an address outside the module. */
static int protection_at(const module *in, const void *address) {
    const uintptr_t at = (uintptr_t)address;
    int protection = -1;
    for (const ElfW(Phdr) *segment = in->dlpi_phdr; segment < in->dlpi_phdr + in->dlpi_phnum; segment++) {
        const uintptr_t start = in->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && at >= page_of(start) && at < page_of(end)) return PROT_READ;
        if (segment->p_type == PT_LOAD && at >= start && at < end)
            protection =
                PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* `more` is PROT_WRITE to open the page for a change, and 0 to leave it as the loader did. */
static bool protect(const module *in, const void *address, int more) {
    const int protection = protection_at(in, address);
    return protection & PROT_WRITE || mprotect((void *)page_of((uintptr_t)address), 1, protection | more) == 0;
}

static uintptr_t dynamic_value(const module *in, ElfW(Sxword) tag) {
    for (const ElfW(Phdr) *segment = in->dlpi_phdr; segment < in->dlpi_phdr + in->dlpi_phnum; segment++) {
        if (segment->p_type != PT_DYNAMIC) continue;
        for (const ElfW(Dyn) *entry = (void *)(in->dlpi_addr + segment->p_vaddr); entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
}

/* The loader adds the bias to these in place, unless the section is read-only. */
static void *dynamic_table(const module *in, ElfW(Sxword) tag) {
    const uintptr_t value = dynamic_value(in, tag);
    return (void *)(value && value < in->dlpi_addr ? value + in->dlpi_addr : value);
}

/* In the probe, takes the hidden version off a hook's symbol. */
static bool reveal(const module *probe, const hf_dormant_hook *hook) {
    const ElfW(Sym) *symbols = dynamic_table(probe, DT_SYMTAB);
    ElfW(Versym) *version = dynamic_table(probe, DT_VERSYM);
    if (!symbols || !version) return false;
    for (; probe->dlpi_addr + symbols->st_value != (uintptr_t)hook->function; symbols++) version++;
    if (!protect(probe, version, PROT_WRITE)) return false;
    *version = VER_NDX_GLOBAL;
    return protect(probe, version, 0);
}

/* The name counts as well as the address, since an allocator's `delete` may be an alias of its `free`. */
static bool rebind(const module *in, const hook_list *list, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag) {
    const ElfW(Rela) *relocations = dynamic_table(in, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(in, DT_SYMTAB);
    const char *names = dynamic_table(in, DT_STRTAB);
    const size_t count = relocations && symbols && names ? dynamic_value(in, size_tag) / sizeof *relocations : 0;
    for (size_t r = 0; r < count; r++) {
        const size_t symbol = ELF64_R_SYM(relocations[r].r_info);
        void *_Atomic *slot = (void *)(in->dlpi_addr + relocations[r].r_offset);
        if (!symbol || (uintptr_t)slot % sizeof *slot) continue;
        const void *bound = *slot;
        for (size_t i = 0; bound && i < list->count; i++) {
            const hf_dormant_hook *hook = list->hooks[i];
            if (bound != hook->next || strcmp(names + symbols[symbol].st_name, hook->name) != 0) continue;
            if (!protect(in, slot, PROT_WRITE)) return false;
            *slot = hook->function;
            if (!protect(in, slot, 0)) return false;
        }
    }
    return true;
}

/* Not 0 for a failure. */
static int wake_in(module *in, size_t size, void *context) {
    (void)size;
    const hook_list *list = context;
    for (size_t i = 0; i < list->count; i++) {
        const hf_dormant_hook *hook = list->hooks[i];
        if (hook->next && protection_at(in, hook->function) >= 0 && !reveal(in, hook)) return 1;
    }
    return !rebind(in, list, DT_RELA, DT_RELASZ) || !rebind(in, list, DT_JMPREL, DT_PLTRELSZ);
}

bool hf_dormant_wake(hf_dormant_hook *const *hooks, size_t count) {
    return dl_iterate_phdr(wake_in, &(hook_list){hooks, count}) == 0;
}
