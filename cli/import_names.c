#include "cli/import_names.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "formats/sites.h"
#include "symbols/call_sites.h"
#include "symbols/symbols.h"

typedef struct {
    GPtrArray *locations; /* Those without a name. */
    hf_build_id build_id;
    hf_call_sites *code;
    hf_symbols *symbols; /* NULL unless the file is trusted. */
} module;

typedef struct {
    const hf_reading *reading;
    struct stat profile;
    char *const *binaries;
    GHashTable *modules; /* By the reading's own copy of the path. */
    hf_frame frames[HF_MAX_INLINE_DEPTH];
} namer;

static void free_module(void *owned) {
    module *self = owned;
    g_ptr_array_unref(self->locations);
    if (self->code) hf_call_sites_free(self->code);
    if (self->symbols) hf_symbols_free(self->symbols);
    g_free(self);
}

static const char *base_name(const char *path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }

static uint64_t return_address_of(const module *self, const hf_location *location) {
    return location->is_file_offset ? hf_call_sites_address_of(self->code, location->offset) + 1 : location->offset;
}

static bool has_its_build_id(const module *self) {
    for (guint i = 0; i < self->locations->len; i++) {
        const hf_location *location = self->locations->pdata[i];
        if (!location->build_id_bytes || location->build_id_bytes != self->build_id.size_bytes ||
            memcmp(location->build_id, self->build_id.bytes, location->build_id_bytes) != 0)
            return false;
    }
    return true;
}

/* libc has frames that no call made: those of signals and of makecontext. */
static bool fits_code(const module *self, const char *path) {
    guint misfits = 0;
    for (guint i = 0; i < self->locations->len; i++) {
        const hf_location *location = self->locations->pdata[i];
        const uint64_t address = return_address_of(self, location);
        /* Writers of pprof differ on whether they step back into the call. */
        misfits += !hf_call_sites_may_return_to(self->code, address) &&
                   !(location->is_file_offset && hf_call_sites_may_return_to(self->code, address - 1));
    }
    return g_str_has_prefix(base_name(path), "libc.so") ? 2 * misfits < self->locations->len : !misfits;
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* NULL if there is no doubt. A linker's new file often gets the old one's inode, so that alone proves little. */
static const char *find_doubt(const namer *n, const module *self, const char *path, const struct stat *file,
                              bool is_vouched_for) {
    const hf_location *first = self->locations->pdata[0];
    if (first->build_id_bytes) return has_its_build_id(self) ? NULL : "its build id is another";
    if (!fits_code(self, path)) return "the addresses do not fit its code, so it is another build";
    if (is_vouched_for) return NULL;
    if (GPOINTER_TO_SIZE(g_hash_table_lookup(n->reading->inodes, path)) != file->st_ino)
        return "nothing shows it to be the file that was loaded; --binary says that it is the same build";
    if (!S_ISREG(n->profile.st_mode) || is_later(file->st_ctim, n->profile.st_mtim))
        return "it may have changed since the profile was written; --binary says that it is the same build";
    return NULL;
}

/* Every machine has its own, so a profile from elsewhere would be warned of each. */
static bool is_system_library(const char *path) {
    return g_pattern_match_simple("/usr/lib*.so*", path) || g_pattern_match_simple("/lib*.so*", path);
}

static void open_module(const namer *n, module *self, const char *loaded, const char *name) {
    char *const *given = n->binaries;
    while (*given && strcmp(base_name(*given), base_name(loaded)) != 0) given++;
    const char *path = *given ? *given : loaded;
    struct stat file;
    /* Opening a device or a pipe can have effects of its own. */
    const int fd = (*given || *path == '/') && !stat(path, &file) && S_ISREG(file.st_mode)
                       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                       : -1;
    if (fd < 0) return;
    if (!fstat(fd, &file) && !hf_build_id_read(&self->build_id, fd) && (self->code = hf_call_sites_open(fd))) {
        const char *doubt = find_doubt(n, self, loaded, &file, *given);
        const hf_symbols_source source = {fd, path, .debug_dirs = (const char *const[]){HF_SYSTEM_DEBUG_DIR, NULL}};
        if (!doubt) hf_symbols_open(&self->symbols, &source, NULL);
        if (doubt && (*given || !is_system_library(path)))
            hf_say("warning: %s: no names from %s: %s", name, path, doubt);
    }
    close(fd);
}

/* The build id goes in even where no name is found, so that symbols can be uploaded later. */
static void name_location(void *context, hf_location *location) {
    namer *n = context;
    const module *self = g_hash_table_lookup(n->modules, location->module_path);
    if (!self || !self->symbols || location->frame_count) return;
    hf_source_frame found[HF_MAX_INLINE_DEPTH];
    location->frame_count = hf_symbols_lookup(self->symbols, return_address_of(self, location), found);
    for (size_t i = 0; i < location->frame_count; i++)
        n->frames[i] = (hf_frame){found[i].function, found[i].file, found[i].line};
    location->frames = n->frames;
    location->build_id = self->build_id.bytes;
    location->build_id_bytes = self->build_id.size_bytes;
}

void hf_import_name_addresses(hf_reading *reading, FILE *profile, const char *name, char *const *binaries) {
    g_autoptr(GHashTable) modules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_module);
    g_autoptr(GPtrArray) locations = hf_reading_locations(reading);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (guint i = 0; i < locations->len; i++) {
        const hf_location *location = locations->pdata[i];
        /* Other formats' offsets are not ours to read: Valgrind's are addresses in the process. */
        const bool is_placed = location->build_id_bytes || location->is_file_offset ||
                               g_hash_table_contains(reading->inodes, location->module_path);
        if (location->frame_count || !is_placed) continue;
        module *own = g_hash_table_lookup(modules, location->module_path);
        if (!own) {
            own = g_memdup2(&(module){.locations = g_ptr_array_new()}, sizeof *own);
            g_hash_table_insert(modules, (void *)location->module_path, own);
            g_ptr_array_add(paths, (void *)location->module_path);
        }
        g_ptr_array_add(own->locations, (void *)location);
    }
    namer n = {reading, .binaries = binaries, .modules = modules};
    fstat(fileno(profile), &n.profile);
    for (guint i = 0; i < paths->len; i++)
        open_module(&n, g_hash_table_lookup(modules, paths->pdata[i]), paths->pdata[i], name);
    if (paths->len) hf_reading_relocate(reading, name_location, &n);
}
