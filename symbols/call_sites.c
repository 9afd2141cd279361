#include "symbols/call_sites.h"

#include <gelf.h>
#include <glib.h>
#include <unistd.h>

#include "symbols/elf_file.h"

enum { LONGEST_CALL_BYTES = 7 }; /* Without prefixes. */

struct hf_call_sites {
    hf_elf_file file;
    GArray *code; /* GElf_Phdr */
    bool is_x86_64;
};

hf_call_sites *hf_call_sites_open(int fd) {
    hf_call_sites sites;
    if (!hf_elf_file_open(&sites.file, fd)) return NULL;
    GElf_Ehdr header;
    sites.is_x86_64 = gelf_getehdr(sites.file.elf, &header) && header.e_machine == EM_X86_64;
    sites.code = g_array_new(false, false, sizeof(GElf_Phdr));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(sites.file.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) g_array_append_val(sites.code, segment);
    return g_memdup2(&sites, sizeof sites);
}

void hf_call_sites_free(hf_call_sites *sites) {
    hf_elf_file_close(&sites->file);
    g_array_unref(sites->code);
    g_free(sites);
}

/* Of a call through a register or memory, from its ModRM byte and the one after that. */
static size_t indirect_call_bytes(uint8_t modrm, uint8_t sib) {
    const unsigned mode = modrm >> 6, base = modrm & 7;
    const bool has_sib = mode != 3 && base == 4, is_absolute = !mode && (has_sib ? sib & 7 : base) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

/* `before` has one byte more than a call can take, which is that at the return address. */
static bool ends_with_call(const uint8_t before[LONGEST_CALL_BYTES + 1]) {
    const uint8_t *end = before + LONGEST_CALL_BYTES;
    for (const uint8_t *at = before; at <= end - 2; at++)
        if (*at == 0xff && (at[1] >> 3 & 7) == 2 && at + indirect_call_bytes(at[1], at[2]) == end) return true;
    return end[-5] == 0xe8;
}

bool hf_call_sites_may_return_to(const hf_call_sites *sites, uint64_t address) {
    for (guint i = 0; i < sites->code->len; i++) {
        const GElf_Phdr *segment = &g_array_index(sites->code, GElf_Phdr, i);
        if (address <= segment->p_vaddr || address - segment->p_vaddr > segment->p_filesz) continue;
        uint8_t before[LONGEST_CALL_BYTES + 1] = {0};
        const off_t start = (off_t)(address - segment->p_vaddr + segment->p_offset - LONGEST_CALL_BYTES);
        return !sites->is_x86_64 || (pread(sites->file.fd, before, LONGEST_CALL_BYTES, start) == LONGEST_CALL_BYTES &&
                                     ends_with_call(before));
    }
    return false;
}

uint64_t hf_call_sites_address_of(const hf_call_sites *sites, uint64_t file_offset) {
    for (guint i = 0; i < sites->code->len; i++) {
        const GElf_Phdr *segment = &g_array_index(sites->code, GElf_Phdr, i);
        if (file_offset - segment->p_offset < segment->p_filesz)
            return file_offset - segment->p_offset + segment->p_vaddr;
    }
    return 0;
}
