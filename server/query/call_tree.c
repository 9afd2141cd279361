#include "query/call_tree.h"

#include <string.h>

#include "query/internal.h"

static const double FIRST_RAISED_SHARE = 1e-4;

typedef struct {
    const hf_site *site;
    double bytes, objects;
} stack;

/* The stacks that share a node. */
typedef struct {
    hf_call_node node;
    stack *stacks;
    size_t count;
} branch;

typedef struct {
    hf_call_tree_options options;
    double least_bytes;
    uint32_t depth;
    GArray *nodes;
} grower;

/* NULL if the stack has ended above the depth in hand. */
static const hf_site_frame *frame_of(const grower *g, const stack *s) {
    if (g->depth >= s->site->depth) return NULL;
    return s->site->frames[g->options.from_allocators ? g->depth : s->site->depth - 1 - g->depth];
}

static int by_frame(gconstpointer left, gconstpointer right, gpointer context) {
    const grower *g = context;
    const hf_site_frame *a = frame_of(g, left), *b = frame_of(g, right);
    if (!a || !b) return !a - !b;
    if (a->function != b->function) return a->function < b->function ? -1 : 1;
    if (!g->options.by_line) return 0;
    return a->line != b->line ? (a->line < b->line ? -1 : 1) : strcmp(a->file, b->file);
}

static int largest_first(gconstpointer left, gconstpointer right) {
    const hf_call_node *a = &((const branch *)left)->node, *b = &((const branch *)right)->node;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1) : strcmp(a->name, b->name);
}

/* Takes the first of the sorted stacks, and those that share its frame. The heaviest gives the node its line. */
static branch take_branch(grower *g, stack *stacks, size_t count) {
    branch b = {.node.depth = g->depth, .stacks = stacks};
    const stack *heaviest = stacks;
    for (; b.count < count && by_frame(stacks, &stacks[b.count], g) == 0; b.count++) {
        const stack *s = &stacks[b.count];
        b.node.bytes += s->bytes;
        b.node.objects += s->objects;
        if (s->site->depth == g->depth + 1) b.node.self_bytes += s->bytes;
        if (s->bytes > heaviest->bytes) heaviest = s;
    }
    const hf_site_frame *frame = frame_of(g, heaviest);
    b.node.name = frame->name;
    b.node.file = frame->file;
    b.node.module = frame->module;
    b.node.line = frame->line;
    return b;
}

static void grow(grower *g, stack *stacks, size_t count) {
    g_qsort_with_data(stacks, (gint)count, sizeof *stacks, by_frame, g);
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(branch));
    for (size_t at = 0; at < count && frame_of(g, &stacks[at]);) {
        const branch b = take_branch(g, stacks + at, count - at);
        if (b.node.bytes > 0 && b.node.bytes >= g->least_bytes) g_array_append_val(branches, b);
        at += b.count;
    }
    g_array_sort(branches, largest_first);
    g->depth++;
    for (guint i = 0; i < branches->len && g->nodes->len <= HF_MAX_TREE_NODES; i++) {
        const branch *b = &g_array_index(branches, branch, i);
        g_array_append_val(g->nodes, b->node);
        if (g->depth < HF_MAX_TREE_DEPTH) grow(g, b->stacks, b->count);
    }
    g->depth--;
}

hf_status hf_call_tree_grow(hf_call_tree *out, hf_query *query, hf_sites *sites, const hf_profile *profile,
                            hf_call_tree_options options, hf_error *error) {
    g_autofree stack *stacks = g_new(stack, profile->count + 1);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < profile->count; i++) {
        const hf_row *row = &profile->rows[i];
        stacks[i] = (stack){.bytes = row->tally.bytes, .objects = row->tally.objects};
        status = hf_sites_get(&stacks[i].site, sites, row->stack, error);
    }
    GArray *nodes = hf_query_own(query, g_array_new(false, false, sizeof(hf_call_node)), (GDestroyNotify)g_array_unref);
    const double all_bytes = hf_profile_total(profile).bytes;
    while (!status) {
        grow(&(grower){options, options.min_share * all_bytes, .nodes = g_array_set_size(nodes, 0)}, stacks,
             profile->count);
        if (nodes->len <= HF_MAX_TREE_NODES) break;
        options.min_share = MAX(2 * options.min_share, FIRST_RAISED_SHARE);
        status = hf_query_check(query, error);
    }
    if (!status) *out = (hf_call_tree){(const hf_call_node *)nodes->data, nodes->len};
    return status;
}
