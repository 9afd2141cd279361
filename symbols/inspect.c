#include "symbols/inspect.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "symbols/elf_file.h"

enum { COMPRESSED_WITH_ZSTD = 2 }; /* ELFCOMPRESS_ZSTD, which older headers lack. */

static hf_status refuse_foreign(int fd, hf_error *error) {
    char magic[SELFMAG];
    const ssize_t got = pread(fd, magic, sizeof magic, 0);
    if (got == 0) return hf_fail(error, HF_ERR_MISMATCH, "it is empty");
    if (got == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
        return hf_fail(error, HF_ERR_MALFORMED, "its ELF header is cut short or damaged");
    return hf_fail(error, HF_ERR_MISMATCH, "it is not an ELF file; if it is an archive or a package, unpack it first");
}

static hf_status check_extent(uint64_t offset, uint64_t size_bytes, size_t file_bytes, hf_error *error) {
    if (offset <= file_bytes && size_bytes <= file_bytes - offset) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED,
                   "it is cut short or damaged: it has %zu bytes, but its headers place %" PRIu64 " at byte %" PRIu64,
                   file_bytes, size_bytes, offset);
}

/* libelf takes a file whose end is missing for one without sections. */
static hf_status check_whole(Elf *elf, const GElf_Ehdr *header, hf_error *error) {
    size_t file_bytes = 0;
    elf_rawfile(elf, &file_bytes);
    hf_status status =
        check_extent(header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize, file_bytes, error);
    for (Elf_Scn *section = NULL; !status && (section = elf_nextscn(elf, section));) {
        GElf_Shdr part;
        if (gelf_getshdr(section, &part) && part.sh_type != SHT_NOBITS)
            status = check_extent(part.sh_offset, part.sh_size, file_bytes, error);
    }
    return status;
}

static bool holds_code(Elf *elf) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR && header.sh_type == SHT_NOBITS)
            return false;
    }
    return true;
}

/* Linkers put each segment at the first offset, after the one before it, that agrees with its address modulo its
 * alignment. That gives a debug file's offsets as far as a writable segment, whose length in the file is unknown. */
static hf_code_layout layout_of(Elf *elf) {
    hf_code_layout layout = {.is_inferred = !holds_code(elf)};
    uint64_t end = 0;
    GElf_Phdr load;
    for (int i = 0, count = 0; count < HF_MAX_CODE_SEGMENTS && gelf_getphdr(elf, i, &load); i++) {
        if (load.p_type != PT_LOAD) continue;
        const uint64_t offset = layout.is_inferred ? end + (load.p_vaddr - end) % MAX(load.p_align, 1) : load.p_offset;
        end = offset + load.p_memsz;
        if (load.p_flags & PF_X) {
            layout.segments[count].offset = offset;
            layout.segments[count].size_bytes = load.p_memsz;
            layout.segments[count++].address = load.p_vaddr;
        }
        if (layout.is_inferred && load.p_flags & PF_W) break;
    }
    return layout;
}

static const char *why_dwarf_is_unreadable(Elf *elf) {
    GElf_Chdr compression;
    if (gelf_getchdr(hf_elf_section(elf, ".debug_info"), &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD)
        return "its debug information is compressed with zstd; `objcopy --decompress-debug-sections` makes it readable";
    if (hf_elf_section(elf, ".debug_sup"))
        return "its debug information is in the form of `dwz --dwarf-5`, which cannot be read; run dwz without that";
    return NULL;
}

static uint64_t unpacked_bytes_of(Elf *elf) {
    uint64_t sum = 0;
    GElf_Chdr compression;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getchdr(section, &compression)) sum += MIN(compression.ch_size, UINT64_MAX - sum);
    return sum;
}

static hf_status summarize(hf_elf_summary *out, const hf_elf_file *file, hf_error *error) {
    Elf *elf = file->elf;
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header)) return refuse_foreign(file->fd, error);
    const hf_status status = check_whole(elf, &header, error);
    if (status) return status;
    const bool is_linked = header.e_type == ET_EXEC || header.e_type == ET_DYN;
    const bool is_supplement = header.e_type == ET_REL && hf_elf_code_start(elf) == UINT64_MAX &&
                               (hf_elf_has_dwarf(elf) || hf_elf_section(elf, ".debug_str"));
    if (!is_linked && !is_supplement)
        return hf_fail(error, HF_ERR_MISMATCH, "it is %s, not an executable, a shared library or a debug file",
                       header.e_type == ET_CORE ? "a core dump" : "an object file");
    if (!file->build_id.size_bytes)
        return hf_fail(error, HF_ERR_MISMATCH,
                       "it has no build id, so no profile can be matched to it; link it with -Wl,--build-id");
    *out = (hf_elf_summary){file->build_id, is_supplement, .why_no_lines = why_dwarf_is_unreadable(elf),
                            .unpacked_bytes = unpacked_bytes_of(elf), .layout = layout_of(elf)};
    out->detail_without_dwarf = hf_elf_section(elf, ".symtab") ? HF_DETAIL_FUNCTIONS : HF_DETAIL_EXPORTS;
    out->detail = hf_elf_has_dwarf(elf) && !out->why_no_lines ? HF_DETAIL_LINES : out->detail_without_dwarf;
    if (out->detail == HF_DETAIL_LINES && hf_elf_supplement(&out->supplement, elf) && !out->supplement.size_bytes)
        return hf_fail(error, HF_ERR_MALFORMED, "its section .gnu_debugaltlink is damaged");
    return HF_OK;
}

hf_status hf_elf_inspect(hf_elf_summary *out, int fd, hf_error *error) {
    hf_elf_file file;
    if (!hf_elf_file_open(&file, fd)) return refuse_foreign(fd, error);
    const hf_status status = summarize(out, &file, error);
    hf_elf_file_close(&file);
    return status;
}

static void add_path(GStrvBuilder *paths, const hf_elf_file *file) {
    g_autofree char *path = file->elf ? hf_elf_file_path(file) : NULL;
    if (path) g_strv_builder_add(paths, path);
}

GStrv hf_elf_companions(const hf_symbols_source *source) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    hf_elf_file program = {0}, debug = {0}, supplement = {0};
    if (hf_elf_file_open(&program, source->fd)) {
        if (!hf_elf_has_dwarf(program.elf)) hf_elf_file_open_debug(&debug, &program, source);
        hf_elf_file_open_supplement(&supplement, debug.elf ? &debug : &program, source);
    }
    add_path(paths, &supplement);
    add_path(paths, &debug);
    hf_elf_file_close(&supplement);
    hf_elf_file_close(&debug);
    hf_elf_file_close(&program);
    return g_strv_builder_end(paths);
}
