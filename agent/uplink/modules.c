#include "uplink/modules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "symbols/names.h"
#include "symbols/symbols.h"
#include "uplink/log.h"
#include "wire/codec.h"

enum { MAX_CACHED_BYTES = 4 << 20, TEXT_CHUNK_BYTES = 4096, PLACE_OVERHEAD_BYTES = 48 };
/* Long enough for the next run of a short command to find its names, short enough to let go of a deleted file. */
static const int64_t KEEP_UNUSED_NS = 60 * HF_NS_PER_S;

typedef struct {
    hf_module module;
    int64_t used_ns;
} entry;

struct hf_modules {
    GHashTable *entries; /* By what identifies the file, and its path. */
};

static void free_place(void *place) {
    g_free((void *)((hf_place *)place)->wire.frames);
    g_free(place);
}

static void free_entry(void *value) {
    hf_module *module = value;
    if (module->fd >= 0) close(module->fd);
    g_hash_table_unref(module->places);
    g_ptr_array_unref(module->wanted);
    g_string_chunk_free(module->texts);
    g_free(module->shown_path);
    g_free(module->path);
    g_free(value);
}

hf_modules *hf_modules_new(void) {
    hf_modules *modules = g_new(hf_modules, 1);
    modules->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    return modules;
}

void hf_modules_free(hf_modules *modules) {
    g_hash_table_unref(modules->entries);
    g_free(modules);
}

static int64_t change_time_ns(const struct stat *file) {
    return file->st_ctim.tv_sec * HF_NS_PER_S + file->st_ctim.tv_nsec;
}

/* A module without a build id is believed only if its file has not changed since `unchanged_since_ns`. */
static int open_if_right(const char *path, const hf_ledger_module *loaded, int64_t unchanged_since_ns) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return -1;
    if (!loaded->build_id_bytes && change_time_ns(&file) > unchanged_since_ns) return -1;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return -1;
    hf_build_id id;
    if (!hf_build_id_read(&id, fd) && id.size_bytes == loaded->build_id_bytes &&
        memcmp(id.bytes, loaded->build_id, id.size_bytes) == 0)
        return fd;
    close(fd);
    return -1;
}

/* The host may have another root than ours, and its executable can be reached even after it was deleted. */
static int open_module(const hf_ledger_module *loaded, const hf_ledger_reader *reader) {
    if (loaded->path[0] != '/') return -1;
    const int64_t start_ns = hf_ledger_peek_identity(reader)->start_unix_ns;
    const uint32_t pid = hf_ledger_local_pid(reader);
    g_autofree char *in_root = g_strdup_printf("/proc/%u/root%s", pid, loaded->path);
    g_autofree char *executable = g_strdup_printf("/proc/%u/exe", pid);
    int fd = open_if_right(in_root, loaded, start_ns);
    if (fd < 0) fd = open_if_right(loaded->path, loaded, start_ns);
    if (fd < 0 && loaded->build_id_bytes) fd = open_if_right(executable, loaded, start_ns);
    return fd;
}

static char *key_of(const hf_ledger_module *loaded, const char *file) {
    g_autofree char *build_id = g_base64_encode(loaded->build_id, loaded->build_id_bytes);
    return g_strjoin(" ", build_id, file, loaded->path, NULL);
}

/* Tells apart the files that have had one path and no build id. */
static char *describe_file(const hf_ledger_module *loaded, int fd) {
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0) return g_strdup("missing");
    if (loaded->build_id_bytes) return g_strdup("open");
    return g_strdup_printf("%ju:%ju:%jd", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
                           (intmax_t)change_time_ns(&file));
}

static entry *entry_new(const hf_ledger_module *loaded, int fd) {
    entry *made = g_new0(entry, 1);
    made->module = (hf_module){.path = g_strdup(loaded->path),
                               .shown_path = hf_text_within(loaded->path, SIZE_MAX, HF_MAX_SYMBOL_BYTES),
                               .build_id_bytes = loaded->build_id_bytes,
                               .fd = fd,
                               .places = g_hash_table_new_full(hf_hash_number_at, g_int64_equal, NULL, free_place),
                               .wanted = g_ptr_array_new(),
                               .texts = g_string_chunk_new(TEXT_CHUNK_BYTES)};
    memcpy(made->module.build_id, loaded->build_id, loaded->build_id_bytes);
    if (fd < 0 && loaded->path[0] == '/')
        hf_log("%s is missing here, or is not the file that was loaded, so its functions have no names", loaded->path);
    return made;
}

static entry *open_entry(hf_modules *modules, const hf_ledger_module *loaded, const hf_ledger_reader *reader) {
    const int fd = open_module(loaded, reader);
    g_autofree char *file = describe_file(loaded, fd);
    g_autofree char *key = key_of(loaded, file);
    entry *found = g_hash_table_lookup(modules->entries, key);
    if (found && fd >= 0) close(fd);
    if (found) return found;
    found = entry_new(loaded, fd);
    g_hash_table_insert(modules->entries, g_steal_pointer(&key), found);
    return found;
}

hf_module *hf_modules_hold(hf_modules *modules, const hf_ledger_module *loaded, const hf_ledger_reader *reader) {
    static const hf_ledger_module NO_MODULE = {.path = ""};
    if (!loaded) loaded = &NO_MODULE;
    g_autofree char *key = key_of(loaded, "open");
    entry *found = g_hash_table_lookup(modules->entries, key);
    if (!found) found = open_entry(modules, loaded, reader);
    found->module.users++;
    found->used_ns = hf_clock_mono_ns();
    return &found->module;
}

static hf_place *find_place(hf_module *module, uint64_t address) {
    hf_place *place = g_hash_table_lookup(module->places, &address);
    if (place) return place;
    place = g_new(hf_place, 1);
    *place = (hf_place){.wire = {module->shown_path, module->build_id, module->build_id_bytes, .offset = address}};
    g_hash_table_insert(module->places, &place->wire.offset, place);
    module->unnamed++;
    if (module->fd < 0)
        hf_module_name_place(module, place, NULL, 0);
    else
        g_ptr_array_add(module->wanted, place);
    return place;
}

const hf_place *hf_module_place(hf_module *module, uint64_t address) {
    hf_place **recent = &module->recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HF_RECENT_PLACE_BITS)];
    if (!*recent || (*recent)->wire.offset != address) *recent = find_place(module, address);
    return *recent;
}

void hf_module_name_place(hf_module *module, hf_place *place, const hf_frame *frames, size_t count) {
    hf_frame *kept = g_new(hf_frame, count);
    for (size_t i = 0; i < count; i++) {
        kept[i] = (hf_frame){g_string_chunk_insert_const(module->texts, frames[i].function),
                             g_string_chunk_insert_const(module->texts, frames[i].file), frames[i].line};
        module->cached_bytes += sizeof *kept + strlen(kept[i].function);
    }
    module->cached_bytes += sizeof *place + PLACE_OVERHEAD_BYTES;
    module->unnamed--;
    place->wire.frames = kept;
    place->wire.frame_count = count;
    place->key = hf_location_key(&place->wire);
    place->key += !place->key;
}

static gboolean is_wanting(gpointer key, gpointer module, gpointer context) {
    (void)key, (void)context;
    return ((hf_module *)module)->wanted->len > 0;
}

hf_module *hf_modules_find_wanting(hf_modules *modules) {
    return g_hash_table_find(modules->entries, is_wanting, NULL);
}

static void forget_names(gpointer key, gpointer value, gpointer context) {
    (void)key, (void)context;
    hf_module *module = value;
    g_hash_table_remove_all(module->places);
    memset(module->recent, 0, sizeof module->recent);
    g_string_chunk_clear(module->texts);
    module->cached_bytes = 0;
}

void hf_modules_trim(hf_modules *modules, int64_t now_ns) {
    size_t cached_bytes = 0;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, modules->entries);
    for (entry *each; g_hash_table_iter_next(&entries, NULL, (void **)&each);) {
        if (each->module.users) each->used_ns = now_ns;
        if (now_ns - each->used_ns > KEEP_UNUSED_NS)
            g_hash_table_iter_remove(&entries);
        else
            cached_bytes += each->module.cached_bytes;
    }
    if (cached_bytes > MAX_CACHED_BYTES) g_hash_table_foreach(modules->entries, forget_names, NULL);
}
