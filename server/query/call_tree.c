#include "query/call_tree.h"

#include <string.h>
#include <xxhash.h>

static const double FIRST_RAISED_SHARE = 1e-4;

typedef const hf_call_stack *stack;

/* A stack with its frame at the depth in hand, so that sorting need not visit the stack. */
typedef struct {
    const hf_site_frame *frame;
    stack stack;
} entry;

/* The stacks that share a node. */
typedef struct {
    hf_call_node node;
    double weight;
    entry *entries;
    size_t count;
} branch;

typedef struct {
    hf_call_tree_options options;
    GArray *name_hashes; /* uint64_t by function; zero until needed. */
    stack zoomed;        /* NULL, or one that passes through the zoomed node, within its first `zoom_depth` frames. */
    uint32_t zoom_depth;
    double least_weight;
    uint32_t depth;
    GArray *nodes;
} grower;

/* NULL if the stack ends above that depth. */
static const hf_site_frame *frame_at(const grower *g, stack s, size_t depth) {
    if (depth >= s->depth) return NULL;
    return s->frames[g->options.from_allocators ? depth : s->depth - 1 - depth];
}

static double weight_of(const grower *g, stack s) {
    return (g->options.by_objects ? s->tally.objects : s->tally.bytes) + s->base;
}

static uint64_t child_id(const grower *g, uint64_t parent_id, const hf_site_frame *frame) {
    if (frame->function >= g->name_hashes->len) g_array_set_size(g->name_hashes, frame->function + 1);
    uint64_t *name_hash = &g_array_index(g->name_hashes, uint64_t, frame->function);
    if (!*name_hash) *name_hash = XXH3_64bits(frame->name, strlen(frame->name));
    return XXH3_64bits_withSeed(name_hash, sizeof *name_hash, parent_id);
}

static int compare_frames(const grower *g, const hf_site_frame *a, const hf_site_frame *b) {
    if (a == b) return 0;
    if (!a || !b) return !a - !b;
    if (a->function != b->function) return a->function < b->function ? -1 : 1;
    if (!g->options.by_line) return 0;
    return a->line != b->line ? (a->line < b->line ? -1 : 1) : strcmp(a->file, b->file);
}

static int by_frame(gconstpointer left, gconstpointer right, gpointer context) {
    return compare_frames(context, ((const entry *)left)->frame, ((const entry *)right)->frame);
}

static int largest_first(gconstpointer left, gconstpointer right) {
    const branch *a = left, *b = right;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : strcmp(a->node.name, b->node.name);
}

/* Takes the first of the sorted stacks, and those that share its frame. The heaviest gives the node its line. */
static branch take_branch(grower *g, entry *entries, size_t count, uint64_t parent_id) {
    branch b = {.node.depth = g->depth, .entries = entries};
    stack heaviest = entries->stack;
    for (; b.count < count && by_frame(entries, &entries[b.count], g) == 0; b.count++) {
        stack s = entries[b.count].stack;
        hf_tally_add(&b.node.total, &s->tally);
        b.node.base += s->base;
        b.weight += weight_of(g, s);
        if (s->depth == g->depth + 1) hf_tally_add(&b.node.ending, &s->tally);
        if (weight_of(g, s) > weight_of(g, heaviest)) heaviest = s;
    }
    const hf_site_frame *frame = frame_at(g, heaviest, g->depth);
    b.node.id = child_id(g, parent_id, frame);
    b.node.name = frame->name;
    b.node.file = frame->file;
    b.node.module = frame->module;
    b.node.line = frame->line;
    return b;
}

static bool is_kept(grower *g, const branch *b) {
    if (g->depth < g->zoom_depth) return compare_frames(g, b->entries->frame, frame_at(g, g->zoomed, g->depth)) == 0;
    return b->weight > 0 && b->weight >= g->least_weight;
}

static void grow(grower *g, entry *entries, size_t count, uint64_t parent_id) {
    bool forks = false;
    for (size_t i = 0; i < count; i++) {
        entries[i].frame = frame_at(g, entries[i].stack, g->depth);
        forks |= entries[i].frame != entries->frame;
    }
    if (forks) g_qsort_with_data(entries, (gint)count, sizeof *entries, by_frame, g);
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(branch));
    for (size_t at = 0; at < count && entries[at].frame;) {
        const branch b = take_branch(g, entries + at, count - at, parent_id);
        if (is_kept(g, &b)) g_array_append_val(branches, b);
        at += b.count;
    }
    g_array_sort(branches, largest_first);
    g->depth++;
    for (guint i = 0; i < branches->len && g->nodes->len <= HF_MAX_TREE_NODES; i++) {
        const branch *b = &g_array_index(branches, branch, i);
        g_array_append_val(g->nodes, b->node);
        if (g->depth < HF_MAX_TREE_DEPTH) grow(g, b->entries, b->count, b->node.id);
    }
    g->depth--;
}

/* Gives the weight that shares are of. */
static double find_zoom(grower *g, const entry *entries, size_t count) {
    double whole = 0, zoomed = 0;
    for (size_t i = 0; i < count; i++) {
        whole += weight_of(g, entries[i].stack);
        uint64_t id = 0;
        for (uint32_t depth = 0; g->options.zoom && depth < MIN(entries[i].stack->depth, HF_MAX_TREE_DEPTH); depth++) {
            if ((id = child_id(g, id, frame_at(g, entries[i].stack, depth))) != g->options.zoom) continue;
            g->zoomed = entries[i].stack;
            g->zoom_depth = depth + 1;
            zoomed += weight_of(g, entries[i].stack);
            break;
        }
    }
    return g->zoomed ? zoomed : whole;
}

hf_status hf_call_stacks_read(GArray **out, hf_query *query, hf_sites *sites, const hf_profile *profile,
                              hf_error *error) {
    GArray *stacks = g_array_sized_new(false, false, sizeof(hf_call_stack), (guint)profile->count);
    hf_query_own(query, stacks, (GDestroyNotify)g_array_unref);
    for (const hf_row *row = profile->rows; row != profile->rows + profile->count; row++) {
        if (hf_tally_is_empty(&row->tally)) continue;
        const hf_site *site;
        const hf_status status = hf_sites_get(&site, sites, row->stack, error);
        if (status) return status;
        const hf_call_stack read = {site->frames, site->depth, .tally = row->tally};
        g_array_append_val(stacks, read);
    }
    *out = stacks;
    return HF_OK;
}

hf_status hf_call_tree_grow(hf_call_tree *out, hf_query *query, const GArray *stacks, hf_call_tree_options options,
                            hf_error *error) {
    g_autofree entry *order = g_new(entry, stacks->len + 1);
    for (guint i = 0; i < stacks->len; i++) order[i].stack = &g_array_index(stacks, hf_call_stack, i);
    g_autoptr(GArray) name_hashes = g_array_new(false, true, sizeof(uint64_t));
    GArray *nodes = hf_query_own(query, g_array_new(false, false, sizeof(hf_call_node)), (GDestroyNotify)g_array_unref);
    grower g = {options, name_hashes, .nodes = nodes};
    const double weight = find_zoom(&g, order, stacks->len);
    for (double share = options.min_share;; share = MAX(2 * share, FIRST_RAISED_SHARE)) {
        g.least_weight = share * weight;
        g_array_set_size(nodes, 0);
        grow(&g, order, stacks->len, 0);
        if (nodes->len <= HF_MAX_TREE_NODES) {
            *out = (hf_call_tree){(const hf_call_node *)nodes->data, nodes->len, share, g.zoomed != NULL};
            return HF_OK;
        }
        const hf_status status = hf_query_check(query, error);
        if (status) return status;
    }
}
