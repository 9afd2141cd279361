/*  time_unit: i
 *  snapshot=7
 *  time=183227
 *  mem_heap_B=3000
 *  mem_heap_extra_B=16
 *  mem_stacks_B=0
 *  heap_tree=peak
 *  n2: 3000 (heap allocation functions) malloc/new/new[], --alloc-fns, etc.
 *   n0: 2990 0x4005E1: main (a.c:12)
 *   n0: 10 in 1 place, below massif's threshold (1.00%) */
#include "formats/massif_reader.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/units.h"
#include "formats/frames.h"
#include "formats/sites.h"
#include "formats/snapshots.h"
#include "formats/text.h"
#include "summary/size_class.h"

enum { MAX_TREE_DEPTH = 4096, MAX_KNOWN_LABELS = 1 << 20 };
static const uint64_t MAX_VALUE = UINT64_C(1) << 60;
/* Massif's own default for --peak-inaccuracy. */
static const double USUAL_PEAK_ERROR = 0.01;

/* A node whose children are still to come. */
typedef struct {
    uint64_t children, rest_bytes;
    size_t depth; /* Of its stack. */
} branch;

typedef struct {
    hf_reading *out;
    hf_text text;
    hf_error *error;
    uint64_t sample_bytes;
    uint64_t unit_ns; /* Zero if `time` counts bytes or instructions. */
    uint32_t lacks;
    GHashTable *locations; /* By a hash of the label: every tree repeats most of the one before. */
    hf_snapshots *list;
    uint64_t count;
    double highest_bytes;
    uint64_t most_stack_bytes;
    bool is_valgrinds, is_peak_marked, has_shrunk;
    size_t peak_at;
    hf_profile rows, peak_rows; /* All of the snapshot in hand, and of the peak. */
    branch branches[MAX_TREE_DEPTH];
    const hf_location *stack[MAX_TREE_DEPTH];
} parser;

#define FAIL(p, ...) hf_text_fail(&(p)->text, (p)->error, __VA_ARGS__)

static bool recognizes(const hf_input *input) {
    return hf_input_find_line(input, "time_unit:") || hf_input_find_line(input, "mem_heap_B=");
}

/* What follows `key` on the line in hand, or NULL. */
static char *value_of(const parser *p, const char *key) {
    char *line = p->text.line;
    return line && g_ascii_strncasecmp(line, key, strlen(key)) == 0 ? g_strchug(line + strlen(key)) : NULL;
}

/* The indentation says nothing that the counts of children do not. */
static hf_status advance(parser *p) {
    const hf_status status = hf_text_next(&p->text, p->error);
    if (!status && p->text.line) p->text.line += strspn(p->text.line, " \t");
    return status;
}

static hf_status skip_comments(parser *p) {
    hf_status status = HF_OK;
    while (!status && p->text.line && *p->text.line == '#') status = advance(p);
    return status;
}

static hf_status expected(parser *p, const char *what) {
    if (p->text.line) return FAIL(p, "expected %s, not \"%.60s\"", what, p->text.line);
    return hf_fail(p->error, HF_ERR_MALFORMED, "line %" PRIu64 ": the file is cut short; expected %s", p->text.number,
                   what);
}

static bool take_number(uint64_t *out, char **at) {
    if (!g_ascii_isdigit(**at)) return false;
    *out = g_ascii_strtoull(*at, at, 10);
    return *out <= MAX_VALUE;
}

static hf_status read_number(uint64_t *out, parser *p, const char *key) {
    const hf_status status = skip_comments(p);
    if (status) return status;
    char *value = value_of(p, key);
    if (!value) return expected(p, key);
    if (!take_number(out, &value) || *value) return FAIL(p, "%s needs a whole number of at most 2^60", key);
    return advance(p);
}

/* heaptrack_print writes seconds, with a fraction. */
static hf_status read_time(hf_snapshot *out, parser *p) {
    if (!p->unit_ns) return read_number(&out->traffic_bytes, p, "time=");
    const hf_status status = skip_comments(p);
    if (status) return status;
    char *value = value_of(p, "time="), *end;
    if (!value) return expected(p, "time=");
    const double ns = g_ascii_strtod(value, &end) * (double)p->unit_ns;
    if (!g_ascii_isdigit(*value) || *end || ns > (double)MAX_VALUE)
        return FAIL(p, "time= needs a number, of at most 36 years");
    out->age_ns = (uint64_t)(ns + 0.5);
    return advance(p);
}

static hf_status read_heading(parser *p) {
    static const char OWN[] = "heapfleet instance ", GAP[] = "sample_bytes=";
    hf_status status;
    const char *unit = NULL;
    while (!(status = advance(p)) && p->text.line && !(unit = value_of(p, "time_unit:"))) {
        if (value_of(p, "mem_heap_B=")) return FAIL(p, "a snapshot comes before any time_unit: line");
        const char *description = value_of(p, "desc:"), *gap = description ? strstr(description, GAP) : NULL;
        if (description) p->is_valgrinds = g_str_has_prefix(description, "--") || g_str_equal(description, "(none)");
        if (gap && g_str_has_prefix(description, OWN)) p->sample_bytes = g_ascii_strtoull(gap + strlen(GAP), NULL, 10);
    }
    if (status) return status;
    if (!unit) return hf_fail(p->error, HF_ERR_NOT_FOUND, "it has no time_unit: line, as Massif's files do");
    p->unit_ns = !g_ascii_strcasecmp(unit, "ms") ? HF_NS_PER_MS : !g_ascii_strcasecmp(unit, "s") ? HF_NS_PER_S : 0;
    p->lacks = p->unit_ns ? HF_LACKS_TRAFFIC : HF_LACKS_AGES;
    if (!g_ascii_strcasecmp(unit, "i"))
        p->lacks |= HF_COUNTS_INSTRUCTIONS;
    else if (!p->unit_ns && g_ascii_strcasecmp(unit, "B") != 0)
        return FAIL(p, "the time unit \"%.20s\" is none of i, ms, s and B", unit);
    p->list = &p->out->push.snapshots[p->unit_ns ? HF_SNAPSHOTS_BY_TIME : HF_SNAPSHOTS_BY_BYTES];
    return advance(p);
}

static void add_bytes(parser *p, size_t depth, uint64_t bytes) {
    if (!bytes) return;
    const hf_tally tally = hf_tally_scaled((double)bytes, 0, p->sample_bytes);
    hf_tally_add(hf_profile_at(&p->rows, hf_reading_stack(p->out, p->stack, depth), HF_SIZE_CLASS_UNKNOWN), &tally);
}

static const hf_location *locate(parser *p, char *label) {
    void *key = GSIZE_TO_POINTER(XXH3_64bits(label, strlen(label)));
    const hf_location *location = g_hash_table_lookup(p->locations, key);
    if (location) return location;
    location = hf_reading_locate_valgrind(p->out, label);
    if (g_hash_table_size(p->locations) < MAX_KNOWN_LABELS) g_hash_table_insert(p->locations, key, (void *)location);
    return location;
}

static bool is_below_threshold(const char *label) {
    return g_ascii_strncasecmp(label, "in ", 3) == 0 && strcasestr(label, "threshold");
}

static hf_status parse_node(branch *out, char **label, parser *p) {
    const hf_status status = skip_comments(p);
    if (status) return status;
    char *at = p->text.line;
    if (!at || g_ascii_tolower(*at++) != 'n' || !take_number(&out->children, &at) || *at++ != ':')
        return expected(p, "a node of the tree, such as \"n0: 64 0x4005E1: main (a.c:12)\"");
    at += strspn(at, " \t");
    if (!take_number(&out->rest_bytes, &at) || !g_ascii_isspace(*at))
        return FAIL(p, "a node needs a whole number of bytes, of at most 2^60, and then a label");
    *label = at + strspn(at, " \t");
    if (p->text.lacks_ending && !g_str_has_suffix(at, ")") && !g_str_has_suffix(at, "???") &&
        !g_str_has_suffix(at, "etc.") && !g_str_has_suffix(at, "the threshold"))
        return FAIL(p, "a node's label is not whole");
    return HF_OK;
}

/* Bytes that a node's children do not account for, or that are below the threshold, stay with the node. */
static hf_status read_tree(parser *p, uint64_t heap_bytes) {
    char *label;
    hf_status status = parse_node(p->branches, &label, p);
    if (status) return status;
    if (g_str_has_prefix(label, "curB :"))
        return FAIL(p, "this is a report of --xtree-memory, whose snapshots are different measures and not moments");
    if (p->branches->rest_bytes > heap_bytes) return FAIL(p, "the tree holds more bytes than mem_heap_B");
    p->branches->rest_bytes = heap_bytes;
    p->branches->depth = 0;
    for (size_t level = 0; !(status = advance(p));) {
        for (; !p->branches[level].children; level--) {
            add_bytes(p, p->branches[level].depth, p->branches[level].rest_bytes);
            if (!level) return HF_OK;
        }
        if (level + 1 == MAX_TREE_DEPTH) {
            hf_text_explain(&p->text, p->error, "the tree is over %d levels deep", MAX_TREE_DEPTH);
            return HF_ERR_LIMIT;
        }
        branch *parent = &p->branches[level], *node = &p->branches[++level];
        if ((status = parse_node(node, &label, p))) return status;
        if (node->rest_bytes > parent->rest_bytes) return FAIL(p, "the nodes hold more bytes than their parent");
        parent->children--;
        parent->rest_bytes -= node->rest_bytes;
        node->depth = parent->depth;
        if (!is_below_threshold(label))
            p->stack[node->depth++] = locate(p, label);
        else if (!node->depth)
            p->stack[node->depth++] = hf_reading_locate_frame(p->out, "[below threshold]", "", 0);
    }
    return status;
}

/* With no mark, which Massif sets only when the heap shrinks, the peak is the highest snapshot. */
static void keep_snapshot(parser *p, hf_snapshot snapshot, bool has_tree, bool is_marked) {
    if (has_tree) hf_snapshot_detail(&snapshot, &p->rows);
    if (has_tree && !snapshot.rows.count)
        hf_profile_at(&snapshot.rows, hf_reading_stack(p->out, NULL, 0), HF_SIZE_CLASS_UNKNOWN);
    const double bytes = snapshot.live.bytes;
    const bool is_bare = !has_tree && bytes > 0;
    if (is_marked ||
        (!p->is_peak_marked && (!p->count || bytes > p->highest_bytes || (bytes == p->highest_bytes && has_tree)))) {
        p->peak_at = p->list->count;
        p->lacks = (p->lacks & ~(uint32_t)HF_LACKS_PEAK_STACKS) | (is_bare ? HF_LACKS_PEAK_STACKS : 0);
        hf_profile_clear(&p->peak_rows);
        hf_profile_add(&p->peak_rows, &p->rows, 1);
    }
    p->is_peak_marked |= is_marked;
    p->has_shrunk |= bytes < p->highest_bytes;
    p->highest_bytes = MAX(p->highest_bytes, bytes);
    p->lacks = (p->lacks & ~(uint32_t)HF_LACKS_LIVE_STACKS) | (is_bare ? HF_LACKS_LIVE_STACKS : 0);
    p->count++;
    *hf_snapshots_add(p->list) = snapshot;
    hf_snapshots_thin(p->list, p->unit_ns ? HF_AXIS_TIME : HF_AXIS_BYTES, &p->peak_at);
}

static hf_status read_snapshot(parser *p) {
    if (value_of(p, "desc:")) return FAIL(p, "a second profile begins; import each as a file of its own");
    hf_snapshot snapshot = {0};
    uint64_t number, heap_bytes, extra_bytes, stack_bytes;
    hf_status status = read_number(&number, p, "snapshot=");
    if (!status) status = read_time(&snapshot, p);
    if (status) return status;
    const hf_snapshot *before = p->count ? &p->list->items[p->list->count - 1] : &snapshot;
    /* Real files have times that step back a little. The order of the snapshots is the truer word. */
    snapshot.age_ns = MAX(snapshot.age_ns, before->age_ns);
    snapshot.traffic_bytes = MAX(snapshot.traffic_bytes, before->traffic_bytes);
    status = read_number(&heap_bytes, p, "mem_heap_B=");
    if (!status) status = read_number(&extra_bytes, p, "mem_heap_extra_B=");
    if (!status) status = read_number(&stack_bytes, p, "mem_stacks_B=");
    if (!status) status = skip_comments(p);
    if (status) return status;
    const char *kind = value_of(p, "heap_tree=");
    const bool is_marked = kind && !g_ascii_strcasecmp(kind, "peak");
    const bool has_tree = is_marked || (kind && !g_ascii_strcasecmp(kind, "detailed"));
    if (!has_tree && (!kind || g_ascii_strcasecmp(kind, "empty") != 0))
        return expected(p, "heap_tree= with empty, detailed or peak");

    hf_profile_clear(&p->rows);
    p->stack[0] = hf_reading_locate_frame(p->out, "[snapshot without a tree]", "", 0);
    if (!has_tree) add_bytes(p, 1, heap_bytes);
    status = advance(p);
    if (!status && has_tree) status = read_tree(p, heap_bytes);
    if (status) return status;
    p->most_stack_bytes = MAX(p->most_stack_bytes, stack_bytes);
    snapshot.live = hf_tally_scaled((double)heap_bytes, 0, p->sample_bytes);
    snapshot.live.usable_bytes = (double)MIN(heap_bytes + extra_bytes, MAX_VALUE);
    keep_snapshot(p, snapshot, has_tree, is_marked);
    return HF_OK;
}

static hf_status add_rows(parser *p, const hf_profile *rows, bool is_peak) {
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < rows->count; i++) {
        hf_record record = {.stack = rows->rows[i].stack};
        *(is_peak ? &record.peak : &record.live) = rows->rows[i].tally;
        status = hf_reading_add(p->out, &record, p->error);
    }
    return status;
}

static void summarize(const parser *p, const hf_snapshot *peak, const hf_snapshot *last) {
    g_autofree char *higher =
        p->highest_bytes > (1 + USUAL_PEAK_ERROR) * peak->live.bytes
            ? g_strdup_printf(" that Massif marked (the highest has %s)", hf_format_bytes(p->highest_bytes).text)
            : NULL;
    g_autofree char *stacks = p->most_stack_bytes
                                  ? g_strdup_printf(", and up to %s on threads' stacks, which no metric counts",
                                                    hf_format_bytes((double)p->most_stack_bytes).text)
                                  : NULL;
    g_snprintf(p->out->summary, sizeof p->out->summary, "%" PRIu64 " snapshot%s, %s in the last, %s at the peak%s%s",
               p->count, p->count == 1 ? "" : "s", hf_format_bytes(last->live.bytes).text,
               hf_format_bytes(peak->live.bytes).text, higher ? higher : "", stacks ? stacks : "");
}

static hf_status finish(parser *p) {
    /* Nothing marks a file's end, but Massif marks a peak before it first lets the heap shrink. */
    if (p->is_valgrinds && p->has_shrunk && !p->is_peak_marked)
        return hf_fail(p->error, HF_ERR_MALFORMED,
                       "line %" PRIu64 ": the file is cut short; its heap shrinks, but the peak snapshot is missing",
                       p->text.number);
    hf_status status = add_rows(p, &p->rows, false);
    if (!status) status = add_rows(p, &p->peak_rows, true);
    if (status) return status;
    hf_push *push = &p->out->push;
    const hf_snapshot *peak = &p->list->items[p->peak_at], *last = &p->list->items[p->list->count - 1];
    push->peak_age_ns = peak->age_ns;
    push->peak_traffic_bytes = peak->traffic_bytes;
    push->gauges.traffic_bytes = last->traffic_bytes;
    summarize(p, peak, last);
    p->out->records = p->count;
    hf_reading_finish(p->out, &(hf_source){.metrics = HF_HAS(HF_LIVE_BYTES) | HF_HAS(HF_PEAK_BYTES),
                                           .sample_bytes = p->sample_bytes,
                                           .duration_ns = last->age_ns,
                                           .is_whole_run = true});
    push->identity.lacks |= p->lacks;
    return HF_OK;
}

static hf_status read_massif(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    (void)complaints;
    g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
    g_autofree parser *p = g_new0(parser, 1);
    p->out = out;
    p->error = error;
    p->locations = locations;
    hf_text_init(&p->text, input);
    hf_status status = read_heading(p);
    while (!status && (p->text.line || !p->count)) status = read_snapshot(p);
    if (!status) status = finish(p);
    hf_profile_fini(&p->rows);
    hf_profile_fini(&p->peak_rows);
    hf_text_fini(&p->text);
    return status;
}

const hf_reader hf_reader_massif = {"massif", recognizes, read_massif};
