#include "probe/modules.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_PAGE_BYTES = 4096 };

static const struct link_map *module_at(const void *address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

const char *hf_module_name_at(const void *address) {
    const struct link_map *module = module_at(address);
    return module ? module->l_name : NULL;
}

bool hf_in_same_module(const void *a, const void *b) { return module_at(a) == module_at(b); }

static size_t round_up(size_t size, size_t alignment) { return (size + alignment - 1) & ~(alignment - 1); }

static void read_notes(hf_ledger_module_entry *out, const char *notes, const ElfW(Phdr) * segment) {
    const size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        const size_t content = round_up(at + sizeof note + note.n_namesz, alignment);
        if (content + note.n_descsz > segment->p_filesz) return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && memcmp(notes + at + sizeof note, "GNU", 4) == 0 &&
            note.n_descsz <= HF_MAX_BUILD_ID_BYTES) {
            out->build_id_bytes = note.n_descsz;
            memcpy(out->build_id, notes + content, note.n_descsz);
            return;
        }
        at = round_up(content + note.n_descsz, alignment);
    }
}

static bool is_loaded(const ElfW(Phdr) * part, const ElfW(Phdr) * segments, size_t count) {
    for (const ElfW(Phdr) *load = segments; load < segments + count; load++)
        if (load->p_type == PT_LOAD && load->p_flags & PF_R && part->p_vaddr >= load->p_vaddr &&
            part->p_vaddr + part->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    return false;
}

static void read_build_id(hf_ledger_module_entry *out, uintptr_t bias, const ElfW(Phdr) * segments, size_t count) {
    for (const ElfW(Phdr) *segment = segments; segment < segments + count && !out->build_id_bytes; segment++)
        if (segment->p_type == PT_NOTE && is_loaded(segment, segments, count))
            read_notes(out, (const char *)(bias + segment->p_vaddr), segment);
}

/* A relative name is taken from where the host is now, which is mostly where it was when it loaded the module. If it is
 * not, the build id keeps another file's symbols out. */
static void set_path(hf_ledger_module_entry *out, const char *name) {
    size_t length = 0;
    if (*name != '/' && strchr(name, '/')) {
        const long size = syscall(SYS_getcwd, out->path, sizeof out->path - 1);
        if (size > 0) out->path[(length = (size_t)size) - 1] = '/';
        if (strncmp(name, "./", 2) == 0) name += 2;
    }
    memcpy(out->path + length, name, strnlen(name, sizeof out->path - 1 - length));
}

void hf_module_describe(hf_ledger_module_entry *out, const struct dl_find_object *module) {
    *out = (hf_ledger_module_entry){0};
    set_path(out, module->dlfo_link_map->l_name);
    const ElfW(Ehdr) *header = module->dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= FIRST_PAGE_BYTES)
        read_build_id(out, module->dlfo_link_map->l_addr, (const void *)((const char *)header + header->e_phoff),
                      header->e_phnum);
}

void hf_module_describe_executable(hf_ledger_module_entry *out) {
    *out = (hf_ledger_module_entry){0};
    /* With no interpreter's address, the loader was run as a command, and is what /proc names. */
    const char *command = (const char *)getauxval(AT_EXECFN);
    if (!getauxval(AT_BASE) || readlink("/proc/self/exe", out->path, sizeof out->path - 1) <= 0)
        set_path(out, command ? command : "unknown");
    const struct link_map *executable = module_at((const void *)getauxval(AT_ENTRY));
    if (executable) read_build_id(out, executable->l_addr, (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM));
}
