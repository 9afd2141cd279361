#include "formats/massif.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "present/text.h"

/* Readers take a # anywhere for the start of a comment, and so would lose the rest of "{lambda()#1}". */
static void put_text(GString *out, const char *text) {
    g_autofree char *printable = hf_text_printable(text);
    g_string_append(out, g_strdelimit(printable, "#", '_'));
}

static void put_label(GString *out, const hf_call_node *node) {
    if (!node) {
        g_string_append(out, "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.");
        return;
    }
    const char *slash = strrchr(node->file, '/');
    g_autofree char *label =
        *node->file     ? g_strdup_printf("0x0: %s (%s:%u)", node->name, slash ? slash + 1 : node->file, node->line)
        : *node->module ? g_strdup_printf("0x0: %s (in %s)", node->name, node->module)
                        : g_strdup_printf("0x0: %s", node->name);
    put_text(out, label);
}

/* Writes `node`, or with NULL the top of the tree, and its descendants from `next` on. Returns what follows them. A
 * node's children must add up to it, so the rest is one more. */
static const hf_call_node *put_node(GString *out, const hf_call_node *node, double bytes, const hf_call_node *next,
                                    const hf_call_node *end) {
    const uint32_t child_depth = node ? node->depth + 1 : 0;
    size_t children = 0;
    double rest_bytes = bytes;
    for (const hf_call_node *at = next; at != end && at->depth >= child_depth; at++) {
        if (at->depth > child_depth) continue;
        children++;
        rest_bytes -= at->total.bytes;
    }
    const bool has_rest = rest_bytes >= 1 && (children || !node || node->ending.bytes < bytes);
    g_string_append_printf(out, "%*sn%zu: %.0f ", (int)child_depth, "", children + has_rest, bytes);
    put_label(out, node);
    g_string_append_c(out, '\n');
    while (children--) next = put_node(out, next, next->total.bytes, next + 1, end);
    if (has_rest)
        g_string_append_printf(out, "%*sn0: %.0f in other places, all below the threshold\n", (int)child_depth + 1, "",
                               rest_bytes);
    return next;
}

static void put_snapshot(GString *out, size_t number, hf_axis axis, const hf_timeline_point *point) {
    static const char *const TREES[] = {"empty", "detailed", "peak"};
    g_string_append_printf(out,
                           "#-----------\nsnapshot=%zu\n#-----------\ntime=%" PRIu64
                           "\nmem_heap_B=%.0f\nmem_heap_extra_B=%.0f\nmem_stacks_B=0\nheap_tree=%s\n",
                           number, hf_axis_position(axis, point->age_ns / HF_NS_PER_MS, point->traffic_bytes),
                           point->live.bytes, fmax(point->live.usable_bytes - point->live.bytes, 0),
                           TREES[point->kind]);
    const hf_call_tree *tree = &point->tree;
    if (point->kind != HF_POINT_PLAIN)
        put_node(out, NULL, point->live.bytes, tree->nodes, tree->count ? tree->nodes + tree->count : tree->nodes);
}

GString *hf_massif_write(const hf_identity *identity, const char *instance_id, const char *warning, hf_axis axis,
                         const hf_timeline_point *points, size_t count) {
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "desc: heapfleet instance %s, sample_bytes=%" PRIu64 "%s%s\ncmd: ", instance_id,
                           identity->sample_bytes, warning ? "; " : "", warning ? warning : "");
    g_autofree char *command = g_strconcat(identity->service, " ", identity->version, NULL);
    put_text(out, command);
    g_string_append_printf(out, "\ntime_unit: %s\n",
                           axis == HF_AXIS_TIME                       ? "ms"
                           : identity->lacks & HF_COUNTS_INSTRUCTIONS ? "i"
                                                                      : "B");
    for (size_t i = 0; i < count; i++) put_snapshot(out, i, axis, &points[i]);
    return out;
}
