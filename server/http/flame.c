#include "http/flame.h"

#include <inttypes.h>
#include <string.h>

/* About a pixel. */
static const double USUAL_MIN_SHARE = 0.001;
enum { HEXADECIMAL = 16 };

hf_flame_options hf_param_flame_options(hf_request *request) {
    hf_flame_options options = {.function = hf_param_text(request, "function", NULL),
                                .search = hf_param_text(request, "search", NULL)};
    options.tree.from_allocators = hf_param_enum(request, "invert", HF_NAMES("off", "on"), false);
    options.tree.min_share = hf_param_number(request, "min_share", 0, 1, USUAL_MIN_SHARE);
    const char *zoom = hf_param_text(request, "zoom", NULL);
    if (zoom && !g_ascii_string_to_unsigned(zoom, HEXADECIMAL, 0, UINT64_MAX, &options.tree.zoom, NULL))
        hf_param_refuse(request, "zoom", "the id of a node");
    return options;
}

/* Keeps the part from the function on. Where it recurs, that is the longest such part, so nothing counts twice. */
static bool cut_at(hf_call_stack *stack, const char *function, bool keeps_callers) {
    for (size_t skipped = 0; skipped < stack->depth; skipped++) {
        if (strcmp(stack->frames[keeps_callers ? skipped : stack->depth - 1 - skipped]->name, function) != 0) continue;
        if (keeps_callers) stack->frames += skipped;
        stack->depth -= skipped;
        return true;
    }
    return false;
}

static void keep_function(GArray *stacks, const hf_flame_options *options) {
    guint kept = 0;
    for (guint i = 0; i < stacks->len; i++) {
        hf_call_stack *stack = &g_array_index(stacks, hf_call_stack, i);
        if (cut_at(stack, options->function, options->tree.from_allocators))
            g_array_index(stacks, hf_call_stack, kept++) = *stack;
    }
    g_array_set_size(stacks, kept);
}

static bool holds(const hf_call_stack *stack, const char *search, GHashTable *matches_by_name) {
    for (size_t i = 0; i < stack->depth; i++) {
        void *name = (void *)stack->frames[i]->name, *matches;
        if (!g_hash_table_lookup_extended(matches_by_name, name, NULL, &matches))
            g_hash_table_insert(matches_by_name, name, matches = strcasestr(name, search));
        if (matches) return true;
    }
    return false;
}

/* Of the stacks that have a function with `search` in its name; with NULL, of all. */
static hf_call_node add_up(const GArray *stacks, const char *search) {
    g_autoptr(GHashTable) matches_by_name = g_hash_table_new(NULL, NULL);
    hf_call_node sum = {0};
    for (guint i = 0; i < stacks->len; i++) {
        const hf_call_stack *stack = &g_array_index(stacks, hf_call_stack, i);
        if (search && !holds(stack, search, matches_by_name)) continue;
        hf_tally_add(&sum.total, &stack->tally);
        sum.base += stack->base;
    }
    return sum;
}

static json_t *id_json(uint64_t id) { return json_sprintf("%016" PRIx64, id); }

hf_status hf_json_set_flame(json_t *out, hf_query *query, GArray *stacks, const hf_flame_options *options,
                            hf_flame_figures_fn set_figures, const void *context, hf_error *error) {
    if (options->function) keep_function(stacks, options);
    hf_call_tree tree;
    const hf_status status = hf_call_tree_grow(&tree, query, stacks, options->tree, error);
    if (status) return status;

    json_t *nodes = json_array();
    for (size_t i = 0; i < tree.count; i++) {
        const hf_call_node *node = &tree.nodes[i];
        json_t *item = hf_json_frame(&(hf_site_frame){.name = node->name, .file = node->file, .line = node->line});
        json_object_update_new(item, json_pack("{so si}", "id", id_json(node->id), "depth", (int)node->depth));
        set_figures(item, node, context);
        json_array_append_new(nodes, item);
    }
    const hf_call_node whole = add_up(stacks, NULL);
    set_figures(out, &whole, context);
    json_t *matched = options->search ? json_object() : json_null();
    if (options->search) {
        const hf_call_node found = add_up(stacks, options->search);
        set_figures(matched, &found, context);
    }
    json_object_update_new(out, json_pack("{sb ss? so so so so}", "invert", options->tree.from_allocators, "function",
                                          options->function, "zoom",
                                          tree.is_zoomed ? id_json(options->tree.zoom) : json_null(), "min_share",
                                          hf_json_number(tree.min_share), "matched", matched, "nodes", nodes));
    return HF_OK;
}
