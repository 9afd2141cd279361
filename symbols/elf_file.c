#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static Elf *begin(int fd, Elf_Cmd command) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, command, NULL);
    if (elf && elf_kind(elf) == ELF_K_ELF) return elf;
    elf_end(elf);
    return NULL;
}

hf_build_id hf_elf_build_id(Elf *elf) {
    hf_build_id id = {0};
    const void *bytes;
    const ssize_t size_bytes = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size_bytes <= 0) return id;
    id.size_bytes = MIN((size_t)size_bytes, sizeof id.bytes);
    memcpy(id.bytes, bytes, id.size_bytes);
    return id;
}

hf_status hf_build_id_read(hf_build_id *out, int fd) {
    /* Not mapped: a file that is cut short meanwhile must not raise SIGBUS in a long-lived caller. */
    Elf *elf = begin(fd, ELF_C_READ);
    if (!elf) return HF_ERR_MALFORMED;
    *out = hf_elf_build_id(elf);
    elf_end(elf);
    return HF_OK;
}

bool hf_build_id_equal(const hf_build_id *a, const hf_build_id *b) {
    return a->size_bytes == b->size_bytes && memcmp(a->bytes, b->bytes, a->size_bytes) == 0;
}

hf_build_id_text hf_build_id_format(const uint8_t *bytes, size_t size_bytes) {
    hf_build_id_text out = {""};
    for (size_t i = 0; i < MIN(size_bytes, HF_MAX_BUILD_ID_BYTES); i++) {
        out.text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        out.text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
    }
    return out;
}

char *hf_debug_file_path(const char *directory, const char *build_id) {
    return g_strdup_printf("%s/.build-id/%.2s/%s.debug", directory, build_id, build_id + 2);
}

static bool adopt(hf_elf_file *out, int fd) {
    if (fd < 0) return false;
    Elf *elf = begin(fd, ELF_C_READ_MMAP);
    if (elf)
        *out = (hf_elf_file){elf, fd, hf_elf_build_id(elf)};
    else
        close(fd);
    return elf != NULL;
}

bool hf_elf_file_open(hf_elf_file *out, int fd) { return adopt(out, fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

void hf_elf_file_close(hf_elf_file *file) {
    if (!file->elf) return;
    elf_end(file->elf);
    close(file->fd);
    file->elf = NULL;
}

static void add_build_id_paths(GPtrArray *paths, const hf_build_id *id, const char *const *dirs) {
    for (; id->size_bytes && dirs && *dirs; dirs++)
        g_ptr_array_add(paths, hf_debug_file_path(*dirs, hf_build_id_format(id->bytes, id->size_bytes).text));
}

static void add_debuglink_paths(GPtrArray *paths, const char *link, const char *path, const char *const *dirs) {
    g_autofree char *home = g_path_get_dirname(path);
    g_ptr_array_add(paths, g_build_filename(home, link, NULL));
    g_ptr_array_add(paths, g_build_filename(home, ".debug", link, NULL));
    for (; dirs && *dirs; dirs++) g_ptr_array_add(paths, g_build_filename(*dirs, home, link, NULL));
}

static bool belongs_to(const hf_elf_file *debug, const hf_elf_file *program, GElf_Word link_crc) {
    if (program->build_id.size_bytes) return hf_build_id_equal(&debug->build_id, &program->build_id);
    size_t size_bytes = 0;
    const char *bytes = elf_rawfile(debug->elf, &size_bytes);
    return bytes && crc32_z(0, (const Bytef *)bytes, size_bytes) == link_crc;
}

Elf_Scn *hf_elf_section(Elf *elf, const char *name) {
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0) return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0)
            return section;
    }
    return NULL;
}

bool hf_elf_has_dwarf(Elf *elf) { return hf_elf_section(elf, ".debug_info") || hf_elf_section(elf, ".zdebug_info"); }

const char *hf_elf_supplement(hf_build_id *out_id, Elf *elf) {
    *out_id = (hf_build_id){0};
    const Elf_Data *link = elf_getdata(hf_elf_section(elf, ".gnu_debugaltlink"), NULL);
    if (!link || !link->d_buf) return NULL;
    const size_t name_bytes = strnlen(link->d_buf, link->d_size) + 1;
    if (name_bytes >= link->d_size) return "";
    out_id->size_bytes = MIN(link->d_size - name_bytes, sizeof out_id->bytes);
    memcpy(out_id->bytes, (const char *)link->d_buf + name_bytes, out_id->size_bytes);
    return link->d_buf;
}

char *hf_elf_file_path(const hf_elf_file *file) {
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file->fd);
    return realpath(link, NULL);
}

bool hf_elf_file_open_supplement(hf_elf_file *out, const hf_elf_file *debug, const hf_symbols_source *source) {
    hf_build_id wanted;
    const char *name = hf_elf_supplement(&wanted, debug->elf);
    if (!wanted.size_bytes) return false;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_build_id_paths(paths, &wanted, source->debug_dirs);
    g_autofree char *own_path = source->path ? hf_elf_file_path(debug) : NULL;
    g_autofree char *home = own_path ? g_path_get_dirname(own_path) : NULL;
    if (source->path) g_ptr_array_add(paths, g_canonicalize_filename(name, home));
    for (guint i = 0; i < paths->len; i++) {
        if (!adopt(out, open(paths->pdata[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK))) continue;
        if (hf_build_id_equal(&out->build_id, &wanted)) return true;
        hf_elf_file_close(out);
    }
    return false;
}

bool hf_elf_file_open_debug(hf_elf_file *out, const hf_elf_file *program, const hf_symbols_source *source) {
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_build_id_paths(paths, &program->build_id, source->debug_dirs);
    GElf_Word link_crc = 0;
    const char *link = dwelf_elf_gnu_debuglink(program->elf, &link_crc);
    if (link && source->path) {
        /* The loader may have come through a symbolic link, such as a soname. */
        g_autofree char *real_path = realpath(source->path, NULL);
        add_debuglink_paths(paths, link, real_path ? real_path : source->path, source->debug_dirs);
    }
    for (guint i = 0; i < paths->len; i++) {
        hf_elf_file debug;
        if (!adopt(&debug, open(paths->pdata[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK))) continue;
        /* The link may be the program's own name, in which case the first candidate is the program. */
        const bool adds_something = hf_elf_has_dwarf(debug.elf) ||
                                    (hf_elf_section(debug.elf, ".symtab") && !hf_elf_section(program->elf, ".symtab"));
        if (adds_something && belongs_to(&debug, program, link_crc)) {
            *out = debug;
            return true;
        }
        hf_elf_file_close(&debug);
    }
    return false;
}

uint64_t hf_elf_code_start(Elf *elf) {
    uint64_t start = UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR) start = MIN(start, header.sh_addr);
    }
    return start;
}
