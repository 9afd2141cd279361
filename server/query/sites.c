#include "query/sites.h"

#include <inttypes.h>
#include <string.h>

#include "query/internal.h"
#include "query/supplied.h"
#include "query/wrappers.h"
#include "store/id_map.h"

/* A stripped library's wrapper often reaches malloc through a static function or two of its own. */
enum { MAX_UNNAMED_HELPERS = 3 };

typedef struct {
    const char *name;
    bool has_role; /* Found only when needed: most functions are never near a leaf. */
    hf_role role;
} function;

/* The source frames at one return address, the innermost first. */
typedef struct {
    hf_site_address address; /* First, so that a frame leads back here. */
    bool is_in_allocator;
    size_t count;
    hf_site_frame frames[];
} location;

typedef struct {
    hf_site site;
    const hf_site_frame *frames[];
} stack;

struct hf_sites {
    hf_query *query;
    bool keep_wrappers, fold_unnamed;
    GStrv more_wrappers;
    GArray *functions;
    GHashTable *function_numbers; /* By the query's copy of the name; the number plus one. */
    hf_id_map locations, stacks;

    /* Of the stack that was last read. */
    hf_stored_stack stored;
    GPtrArray *frames;
    hf_site site;
};

static void free_sites(void *owned) {
    hf_sites *sites = owned;
    g_strfreev(sites->more_wrappers);
    g_array_unref(sites->functions);
    g_hash_table_unref(sites->function_numbers);
    hf_id_map_fini(&sites->locations, g_free);
    hf_id_map_fini(&sites->stacks, g_free);
    g_ptr_array_unref(sites->frames);
    g_free(sites);
}

hf_sites *hf_sites_new(hf_query *query, const hf_site_options *options) {
    hf_sites *sites = g_new(hf_sites, 1);
    *sites = (hf_sites){.query = query,
                        .keep_wrappers = options->keep_wrappers,
                        .fold_unnamed = options->fold_unnamed,
                        .more_wrappers = g_strdupv((char **)options->more_wrappers),
                        .functions = g_array_new(false, false, sizeof(function)),
                        .function_numbers = g_hash_table_new(NULL, NULL),
                        .frames = g_ptr_array_new()};
    return hf_query_own(query, sites, free_sites);
}

uint32_t hf_sites_function_count(const hf_sites *sites) { return sites->functions->len; }

const char *hf_sites_function_name(const hf_sites *sites, uint32_t number) {
    return g_array_index(sites->functions, function, number).name;
}

static hf_site_frame make_frame(hf_sites *sites, const char *name, const char *module, bool named) {
    name = hf_query_text(sites->query, name);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(sites->function_numbers, name));
    if (!number) {
        number = g_array_append_vals(sites->functions, &(function){.name = name}, 1)->len;
        g_hash_table_insert(sites->function_numbers, (void *)name, GUINT_TO_POINTER(number));
    }
    return (hf_site_frame){.function = number - 1, .name = name, .file = "", .module = module, .named = named};
}

static hf_site_frame make_unnamed_frame(hf_sites *sites, const hf_location *stored) {
    const char *path = stored->module_path, *slash = strrchr(path, '/'), *module = slash ? slash + 1 : path;
    g_autofree char *name = !*module              ? g_strdup("[unknown]")
                            : sites->fold_unnamed ? g_strdup_printf("[%s]", module)
                                                  : g_strdup_printf("%s+0x%" PRIx64, module, stored->offset);
    return make_frame(sites, name, path, false);
}

/* Their own profilers' stacks start inside them, often without names. */
static bool is_allocator_library(const char *module) {
    return strstr(module, "/libjemalloc.so") || strstr(module, "/libtcmalloc");
}

static hf_status get_location(const location **out, hf_sites *sites, uint64_t id, hf_error *error) {
    uintptr_t *known = hf_id_map_at(&sites->locations, id);
    if ((*out = (const location *)*known)) return HF_OK;
    hf_stored_location stored;
    const hf_status status = hf_view_location(&stored, hf_query_view(sites->query), id, error);
    if (status) return status;
    hf_query_supply_names(sites->query, &stored);
    const size_t count = MAX(stored.location.frame_count, 1);
    location *made = g_malloc(sizeof *made + count * sizeof *made->frames);
    made->count = count;
    made->is_in_allocator = is_allocator_library(stored.location.module_path);
    if (!stored.location.frame_count) made->frames[0] = make_unnamed_frame(sites, &stored.location);
    for (size_t i = 0; i < stored.location.frame_count; i++) {
        const hf_frame *frame = &stored.frames[i];
        made->frames[i] = *frame->function ? make_frame(sites, frame->function, stored.location.module_path, true)
                                           : make_unnamed_frame(sites, &stored.location);
        made->frames[i].file = frame->file;
        made->frames[i].line = frame->line;
    }
    made->address = (hf_site_address){stored.location.build_id, stored.location.build_id_bytes, stored.location.offset,
                                      stored.location.is_file_offset};
    for (size_t i = 0; i < count; i++) made->frames[i].address = &made->address;
    *known = (uintptr_t)made;
    *out = made;
    return HF_OK;
}

static hf_role role_at(hf_sites *sites, size_t depth) {
    const hf_site_frame *frame = sites->frames->pdata[depth];
    if (((const location *)frame->address)->is_in_allocator) return HF_ROLE_ALLOCATOR;
    function *known = &g_array_index(sites->functions, function, frame->function);
    if (!known->has_role) known->role = hf_role_of(known->name, (const char *const *)sites->more_wrappers);
    known->has_role = true;
    return known->role;
}

/* Its callers are templates, which are compiled into the program. */
static bool is_cxx_runtime(const char *module) {
    return strstr(module, "/libstdc++.so") || strstr(module, "/libc++.so");
}

/* How many frames from `depth` on are a wrapper and the unnamed helpers that it called; zero if they are not. */
static size_t wrapper_frames(hf_sites *sites, size_t depth) {
    const hf_site_frame *const *frames = (const hf_site_frame *const *)sites->frames->pdata;
    for (size_t at = depth; at < sites->frames->len && at <= depth + MAX_UNNAMED_HELPERS; at++) {
        if (strcmp(frames[at]->module, frames[depth]->module) != 0 && !is_cxx_runtime(frames[depth]->module)) break;
        if (role_at(sites, at) != HF_ROLE_SITE) return at - depth + 1;
        if (frames[at]->named) break;
    }
    return 0;
}

/* A stack of nothing but wrappers keeps its outermost. */
static size_t find_site_depth(hf_sites *sites) {
    const size_t count = sites->frames->len;
    size_t depth = 0;
    while (depth < count && role_at(sites, depth) == HF_ROLE_ALLOCATOR) depth++;
    if (sites->keep_wrappers || depth == count) return depth;
    for (size_t skipped; (skipped = wrapper_frames(sites, depth));) depth += skipped;
    return MIN(depth, count - 1);
}

static hf_status read_frames(hf_stored_stack *out, hf_sites *sites, uint64_t id, hf_error *error) {
    hf_status status = hf_query_check(sites->query, error);
    if (!status) status = hf_view_stack(out, hf_query_view(sites->query), id, error);
    for (size_t i = 0; !status && i < out->depth; i++) {
        const location *place;
        status = get_location(&place, sites, out->locations[i], error);
        /* gcc describes a function that it has split and joined again as inlined into itself. */
        for (size_t k = 0; !status && k < place->count; k++)
            if (!k || place->frames[k].function != place->frames[k - 1].function)
                g_ptr_array_add(sites->frames, (void *)&place->frames[k]);
    }
    return status;
}

static void add_placeholder(hf_sites *sites, const char *name, bool named) {
    const hf_site_frame frame = make_frame(sites, name, "", named);
    g_ptr_array_add(sites->frames, hf_query_own(sites->query, g_memdup2(&frame, sizeof frame), g_free));
}

hf_status hf_sites_peek(const hf_site **out, hf_sites *sites, uint64_t id, hf_error *error) {
    hf_stored_stack *stored = &sites->stored;
    stored->flags = stored->label_count = 0;
    g_ptr_array_set_size(sites->frames, 0);
    const hf_status status = id == HF_STACK_INHERITED ? HF_OK : read_frames(stored, sites, id, error);
    if (status) return status;
    const size_t first = find_site_depth(sites);
    if (id == HF_STACK_INHERITED)
        add_placeholder(sites, "[inherited]", true);
    else if (first == sites->frames->len)
        add_placeholder(sites, stored->flags & HF_STACK_OVERFLOW ? "[other]" : "[unknown]", false);
    sites->site =
        (hf_site){(const hf_site_frame *const *)sites->frames->pdata + first, sites->frames->len - first,
                  stored->flags & HF_STACK_TRUNCATED, stored->label_count ? stored->labels : NULL, stored->label_count};
    *out = &sites->site;
    return HF_OK;
}

hf_status hf_sites_get(const hf_site **out, hf_sites *sites, uint64_t id, hf_error *error) {
    uintptr_t *known = hf_id_map_at(&sites->stacks, id);
    stack *found = (stack *)*known;
    if (!found) {
        const hf_site *site;
        const hf_status status = hf_sites_peek(&site, sites, id, error);
        if (status) return status;
        found = g_malloc(sizeof *found + site->depth * sizeof *found->frames);
        found->site = *site;
        found->site.frames = memcpy(found->frames, site->frames, site->depth * sizeof *found->frames);
        if (site->label_count)
            found->site.labels =
                hf_query_own(sites->query, g_memdup2(site->labels, site->label_count * sizeof *site->labels), g_free);
        *known = (uintptr_t)found;
    }
    *out = &found->site;
    return HF_OK;
}
