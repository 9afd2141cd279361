#include "export/pprof_tables.h"

/* The frames at one address, which the first and their count determine. */
typedef struct {
    const hf_site_frame *frame;
    size_t count;
} location;

typedef struct {
    const char *path;
    hf_site_address address; /* The highest so far. */
    uint64_t id;
} mapping;

struct hf_pprof_tables {
    ProtobufCBuffer sink; /* First, so that it leads to the rest. */
    GString *out;
    GHashTable *texts, *functions, *locations; /* To their numbers. */
    GHashTable *mapping_set;
    GPtrArray *mappings;
    GStringChunk *build_ids;
};

static guint hash_function(gconstpointer frame) { return ((const hf_site_frame *)frame)->function; }

static gboolean same_function(gconstpointer left, gconstpointer right) {
    const hf_site_frame *a = left, *b = right;
    return a->function == b->function && (a->file == b->file || strcmp(a->file, b->file) == 0);
}

static guint hash_location(gconstpointer item) {
    const hf_site_frame *frame = ((const location *)item)->frame;
    return (frame->function * 65599 + frame->line) * 31 + g_direct_hash(frame->address);
}

static gboolean same_location(gconstpointer left, gconstpointer right) {
    const location *a = left, *b = right;
    return a->count == b->count && a->frame->address == b->frame->address && a->frame->line == b->frame->line &&
           same_function(a->frame, b->frame);
}

static guint hash_mapping(gconstpointer item) {
    const mapping *m = item;
    guint hash = g_str_hash(m->path);
    for (size_t i = 0; i < m->address.build_id_bytes; i++) hash = hash * 31 + m->address.build_id[i];
    return hash;
}

static gboolean same_mapping(gconstpointer left, gconstpointer right) {
    const hf_site_address *a = &((const mapping *)left)->address, *b = &((const mapping *)right)->address;
    return strcmp(((const mapping *)left)->path, ((const mapping *)right)->path) == 0 &&
           a->is_file_offset == b->is_file_offset && a->build_id_bytes == b->build_id_bytes &&
           (!a->build_id_bytes || memcmp(a->build_id, b->build_id, a->build_id_bytes) == 0);
}

static void append(ProtobufCBuffer *sink, size_t size_bytes, const uint8_t *data) {
    if (size_bytes) g_string_append_len(((hf_pprof_tables *)sink)->out, (const char *)data, (gssize)size_bytes);
}

void hf_pprof_tables_put(hf_pprof_tables *tables, const Pprof__Profile *part) {
    pprof__profile__pack_to_buffer(part, &tables->sink);
}

int64_t hf_pprof_tables_text(hf_pprof_tables *tables, const char *text) {
    gpointer known;
    if (g_hash_table_lookup_extended(tables->texts, text, NULL, &known)) return GPOINTER_TO_UINT(known);
    const guint index = g_hash_table_size(tables->texts);
    g_hash_table_insert(tables->texts, (void *)text, GUINT_TO_POINTER(index));
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_string_table = 1;
    part.string_table = &(ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    hf_pprof_tables_put(tables, &part);
    return index;
}

hf_pprof_tables *hf_pprof_tables_new(GString *out) {
    hf_pprof_tables *tables = g_new(hf_pprof_tables, 1);
    *tables = (hf_pprof_tables){.sink = {append},
                                .out = out,
                                .texts = g_hash_table_new(g_str_hash, g_str_equal),
                                .functions = g_hash_table_new(hash_function, same_function),
                                .locations = g_hash_table_new_full(hash_location, same_location, g_free, NULL),
                                .mapping_set = g_hash_table_new(hash_mapping, same_mapping),
                                .mappings = g_ptr_array_new_with_free_func(g_free),
                                .build_ids = g_string_chunk_new(1024)};
    hf_pprof_tables_text(tables, "");
    return tables;
}

/* With no system name, pprof leaves the name alone; otherwise it would drop C++'s template arguments. */
static uint64_t function_id(hf_pprof_tables *tables, const hf_site_frame *frame) {
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = GPOINTER_TO_SIZE(g_hash_table_lookup(tables->functions, frame));
    if (function.id) return function.id;
    function.id = g_hash_table_size(tables->functions) + 1;
    function.name = hf_pprof_tables_text(tables, frame->name);
    function.filename = hf_pprof_tables_text(tables, frame->file);
    g_hash_table_insert(tables->functions, (void *)frame, GSIZE_TO_POINTER(function.id));
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_function = 1;
    part.function = &(Pprof__Function *){&function};
    hf_pprof_tables_put(tables, &part);
    return function.id;
}

static uint64_t mapping_id(hf_pprof_tables *tables, const char *path, hf_site_address address) {
    const mapping wanted = {path, address, tables->mappings->len + 1};
    mapping *found = g_hash_table_lookup(tables->mapping_set, &wanted);
    if (!found) {
        g_hash_table_add(tables->mapping_set, found = g_memdup2(&wanted, sizeof wanted));
        g_ptr_array_add(tables->mappings, found);
    }
    found->address.offset = MAX(found->address.offset, address.offset);
    return found->id;
}

static uint64_t location_id(hf_pprof_tables *tables, const hf_site_frame *const *frames, size_t count) {
    const location wanted = {frames[0], count};
    Pprof__Location message = PPROF__LOCATION__INIT;
    message.id = GPOINTER_TO_SIZE(g_hash_table_lookup(tables->locations, &wanted));
    if (message.id) return message.id;
    message.id = g_hash_table_size(tables->locations) + 1;
    g_hash_table_insert(tables->locations, g_memdup2(&wanted, sizeof wanted), GSIZE_TO_POINTER(message.id));

    const hf_site_address address = frames[0]->address ? *frames[0]->address : (hf_site_address){0};
    message.mapping_id = mapping_id(tables, frames[0]->module, address);
    /* pprof wants an address within the call, and a return address is just past it. */
    message.address = address.offset - (address.offset && !address.is_file_offset);
    Pprof__Line lines[HF_MAX_INLINE_DEPTH], *pointers[HF_MAX_INLINE_DEPTH];
    for (size_t i = 0; i < count; i++) {
        pprof__line__init(pointers[i] = &lines[i]);
        lines[i].function_id = function_id(tables, frames[i]);
        lines[i].line = frames[i]->line;
    }
    message.n_line = count;
    message.line = pointers;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_location = 1;
    part.location = &(Pprof__Location *){&message};
    hf_pprof_tables_put(tables, &part);
    return message.id;
}

void hf_pprof_tables_locate(GArray *out_ids, hf_pprof_tables *tables, const hf_site *site) {
    g_array_set_size(out_ids, 0);
    for (size_t first = 0, end = 1; first < site->depth; first = end++) {
        while (end < site->depth && hf_site_is_inlined(site, end - 1)) end++;
        const uint64_t id = location_id(tables, site->frames + first, end - first);
        g_array_append_val(out_ids, id);
    }
}

static void put_mapping(hf_pprof_tables *tables, const mapping *m) {
    char hex[2 * HF_MAX_BUILD_ID_BYTES + 1] = "";
    for (size_t i = 0; i < m->address.build_id_bytes; i++) g_snprintf(hex + 2 * i, 3, "%02x", m->address.build_id[i]);
    Pprof__Mapping message = PPROF__MAPPING__INIT;
    message.id = m->id;
    /* To pprof, a mapping of the whole address space means that the addresses are the ELF file's own. */
    message.memory_limit = m->address.is_file_offset ? m->address.offset + 1 : UINT64_MAX;
    message.filename = hf_pprof_tables_text(tables, m->path);
    message.build_id = hf_pprof_tables_text(tables, g_string_chunk_insert(tables->build_ids, hex));
    /* Otherwise pprof asks the server for names at /symbolz, and gives up without them. */
    message.has_functions = message.has_filenames = message.has_line_numbers = message.has_inline_frames = true;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_mapping = 1;
    part.mapping = &(Pprof__Mapping *){&message};
    hf_pprof_tables_put(tables, &part);
}

static int executables_first(const void *left, const void *right) {
    const char *a = (*(const mapping *const *)left)->path, *b = (*(const mapping *const *)right)->path;
    return (!*a || strstr(a, ".so")) - (!*b || strstr(b, ".so"));
}

void hf_pprof_tables_end(hf_pprof_tables *tables) {
    /* Where there is none, pprof makes one up, and then asks for its names. */
    if (!tables->mappings->len) mapping_id(tables, "", (hf_site_address){0});
    g_ptr_array_sort(tables->mappings, executables_first);
    for (guint i = 0; i < tables->mappings->len; i++) put_mapping(tables, tables->mappings->pdata[i]);
    GHashTable *const sets[] = {tables->texts, tables->functions, tables->locations, tables->mapping_set};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) g_hash_table_unref(sets[i]);
    g_ptr_array_unref(tables->mappings);
    g_string_chunk_free(tables->build_ids);
    g_free(tables);
}
