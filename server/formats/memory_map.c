#include "formats/memory_map.h"

#include "formats/scan.h"
#include "formats/sites.h"

enum { MAX_PATH_BYTES = 16 << 20 }; /* Of all distinct paths. */

typedef struct {
    uint64_t start, end, offset;
    uint64_t inode; /* Zero if unknown, or if the file was deleted. */
    uint64_t bias;  /* An address less this is as the ELF file numbers it. */
    const char *path;
    uint8_t build_id[HF_MAX_BUILD_ID_BYTES / 2];
    size_t build_id_bytes;
} mapping;

struct hf_memory_map {
    GArray *mappings; /* Those of files. */
    GHashTable *paths;
    GPtrArray *variables; /* "$name" and its value, in turn. */
    uint64_t end;
    size_t path_bytes;
};

hf_memory_map *hf_memory_map_new(void) {
    const hf_memory_map map = {g_array_new(false, false, sizeof(mapping)),
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                               .variables = g_ptr_array_new_with_free_func(g_free)};
    return g_memdup2(&map, sizeof map);
}

void hf_memory_map_free(hf_memory_map *map) {
    g_array_unref(map->mappings);
    g_hash_table_unref(map->paths);
    g_ptr_array_unref(map->variables);
    g_free(map);
}

uint64_t hf_memory_map_end(const hf_memory_map *map) { return map->end; }

static hf_status add_variable(hf_memory_map *map, char *line) {
    char *equals = line + strspn(line, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (equals == line || *equals != '=' || map->variables->len == 2 * HF_MAX_MAP_VARIABLES) return HF_ERR_NOT_FOUND;
    *equals = '\0';
    g_ptr_array_add(map->variables, g_strconcat("$", line, NULL));
    g_ptr_array_add(map->variables, g_strndup(equals + 1, MIN(strlen(equals + 1), HF_MAX_SYMBOL_BYTES)));
    return HF_OK;
}

static char *expand(const hf_memory_map *map, const char *path) {
    for (guint i = map->variables->len; i; i -= 2) {
        const char *name = map->variables->pdata[i - 2];
        if (g_str_has_prefix(path, name)) return g_strconcat(map->variables->pdata[i - 1], path + strlen(name), NULL);
    }
    return g_strdup(path);
}

/* "r-xp 00001000 fe:00 1234 /bin/ls" */
static char *take_proc_form(mapping *out, const char *at) {
    static const char DELETED[] = " (deleted)";
    uint64_t device;
    at += strspn(at, " \t");
    at += strspn(at, "rwxpsRWXPS-");
    if (!hf_scan_hex(&at, &out->offset) || !hf_scan_hex(&at, &device) || !hf_scan_word(&at, ":") ||
        !hf_scan_hex(&at, &device) || !hf_scan_decimal(&at, &out->inode))
        return NULL;
    char *path = g_strchug((char *)at);
    if (g_str_has_suffix(path, DELETED)) {
        path[strlen(path) - strlen(DELETED)] = '\0';
        out->inode = 0;
    }
    return path;
}

/* "/bin/ls (@1000) 5d41402abc", where the offset and the build id may be left out. */
static char *take_short_form(mapping *out, char *text) {
    char *path = g_strchug(text), *end = path + strcspn(path, " \t");
    const char *at = end;
    if (hf_scan_word(&at, "(@") && hf_scan_hex(&at, &out->offset)) hf_scan_word(&at, ")");
    at += strspn(at, " \t");
    for (; g_ascii_isxdigit(at[0]) && g_ascii_isxdigit(at[1]) && out->build_id_bytes < sizeof out->build_id; at += 2)
        out->build_id[out->build_id_bytes++] = g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]);
    if (*at) out->build_id_bytes = 0;
    *end = '\0';
    return path;
}

hf_status hf_memory_map_add(hf_memory_map *map, char *line, hf_error *error) {
    mapping made = {0};
    const char *at = line;
    if (!hf_scan_hex(&at, &made.start) || !hf_scan_word(&at, "-") || !hf_scan_hex(&at, &made.end))
        return add_variable(map, g_strchug(line));
    const char *given = hf_scan_word(&at, ":") ? take_short_form(&made, (char *)at) : take_proc_form(&made, at);
    if (!given) return HF_ERR_NOT_FOUND;
    map->end = MAX(map->end, made.end);
    if (!*given) return HF_OK;
    g_autofree char *path = expand(map, given);
    if (!(made.path = g_hash_table_lookup(map->paths, path))) {
        map->path_bytes += strlen(path);
        made.path = path;
        g_hash_table_add(map->paths, g_steal_pointer(&path));
    }
    g_array_append_val(map->mappings, made);
    if (map->mappings->len <= HF_MAX_MAPPINGS && map->path_bytes <= MAX_PATH_BYTES) return HF_OK;
    return hf_fail(error, HF_ERR_LIMIT, "the memory map has over %d mappings of files, or over %d MiB of paths",
                   HF_MAX_MAPPINGS, MAX_PATH_BYTES >> 20);
}

static int by_start(const void *left, const void *right) {
    const uint64_t a = ((const mapping *)left)->start, b = ((const mapping *)right)->start;
    return (a > b) - (a < b);
}

static int by_address(const void *key, const void *item) {
    const uint64_t address = *(const uint64_t *)key;
    return (address >= ((const mapping *)item)->end) - (address < ((const mapping *)item)->start);
}

/* Where linkers put a program that is not position independent, whose addresses are its own. */
static bool is_fixed_base(uint64_t start) {
    return start == 0x400000 || start == 0x200000 || start == 0x10000 || start == 0x8048000;
}

/* A module's first mapping gives its base. A later one's offset does not, since lld leaves gaps between segments. */
static void find_biases(GArray *mappings) {
    for (guint i = 0; i < mappings->len; i++) {
        mapping *own = &g_array_index(mappings, mapping, i);
        const bool continues = i && own[-1].path == own->path && (own->offset || own->start - own[-1].end < 1 << 16);
        const uint64_t base = own->start - own->offset;
        own->bias = continues ? own[-1].bias : is_fixed_base(base) ? 0 : base;
    }
}

static void place(void *context, hf_location *location) {
    const GArray *mappings = context;
    static const mapping NOWHERE = {.path = "unknown"}; /* With a module's name, the address is shown too. */
    if (location->frame_count) return;
    const mapping *found =
        mappings->len ? bsearch(&location->offset, mappings->data, mappings->len, sizeof *found, by_address) : NULL;
    if (!found) found = &NOWHERE;
    location->module_path = found->path;
    location->offset -= found->bias;
    location->build_id = found->build_id;
    location->build_id_bytes = found->build_id_bytes;
}

void hf_memory_map_apply(hf_memory_map *map, hf_reading *reading) {
    g_array_sort(map->mappings, by_start);
    find_biases(map->mappings);
    hf_reading_relocate(reading, place, map->mappings);
    for (guint i = 0; i < map->mappings->len; i++) {
        const mapping *own = &g_array_index(map->mappings, mapping, i);
        gpointer inode = GSIZE_TO_POINTER(own->inode), other;
        /* Two builds may have been loaded from one path. */
        if (g_hash_table_lookup_extended(reading->inodes, own->path, NULL, &other) && other != inode) inode = NULL;
        g_hash_table_insert(reading->inodes, g_strdup(own->path), inode);
    }
}
