#include "query/top.h"

#include <string.h>

static guint hash_function(gconstpointer row) { return ((const hf_top_row *)row)->frame->function; }

static gboolean same_function(gconstpointer a, gconstpointer b) { return hash_function(a) == hash_function(b); }

static guint hash_line(gconstpointer row) {
    return hash_function(row) * 65599 + ((const hf_top_row *)row)->frame->line;
}

static gboolean same_line(gconstpointer left, gconstpointer right) {
    const hf_site_frame *a = ((const hf_top_row *)left)->frame, *b = ((const hf_top_row *)right)->frame;
    return a->function == b->function && a->line == b->line && strcmp(a->file, b->file) == 0;
}

static guint hash_stack(gconstpointer row) {
    const hf_site *site = ((const hf_top_row *)row)->site;
    guint hash = 0;
    for (size_t i = 0; i < site->depth; i++) hash = hash * 65599 + site->frames[i]->function + 1;
    return hash;
}

static gboolean same_stack(gconstpointer left, gconstpointer right) {
    const hf_site *a = ((const hf_top_row *)left)->site, *b = ((const hf_top_row *)right)->site;
    if (a->depth != b->depth) return false;
    for (size_t i = 0; i < a->depth; i++)
        if (a->frames[i]->function != b->frames[i]->function) return false;
    return true;
}

typedef struct {
    hf_top_options options;
    GHashTable *index;
    GPtrArray *by_function; /* Each function's latest row, which spares most look-ups. */
    GPtrArray *rows;
} ranking;

static bool is_wanted(const hf_top_options *options, const char *function) {
    return (!options->function || strcmp(function, options->function) == 0) &&
           (!options->search || strcasestr(function, options->search));
}

static hf_top_row *row_of(ranking *r, const hf_site *site, const hf_site_frame *frame) {
    if (frame->function >= r->by_function->len) g_ptr_array_set_size(r->by_function, (gint)frame->function + 1);
    hf_top_row *row = r->by_function->pdata[frame->function];
    if (row && (r->options.by == HF_BY_FUNCTION || (r->options.by == HF_BY_LINE && row->frame == frame))) return row;
    const hf_top_row wanted = {.site = r->options.by == HF_BY_STACK ? site : NULL, .frame = frame};
    if (!(row = g_hash_table_lookup(r->index, &wanted))) {
        g_hash_table_add(r->index, row = g_memdup2(&wanted, sizeof wanted));
        if (is_wanted(&r->options, frame->name)) g_ptr_array_add(r->rows, row);
    }
    return r->by_function->pdata[frame->function] = row;
}

/* `number` tells stacks apart, and is never zero. */
static void add_stack(ranking *r, const hf_site *site, const hf_tally *tally, size_t number) {
    const double value = hf_metric_value(r->options.metric, tally);
    for (size_t depth = 0; depth < (r->options.by == HF_BY_STACK ? 1 : site->depth); depth++) {
        hf_top_row *row = row_of(r, site, site->frames[depth]);
        if (row->last_stack == number) continue;
        row->last_stack = number;
        const bool had_self = !hf_tally_is_empty(&row->self), is_self = depth == 0;
        if (is_self == had_self ? value > row->heaviest : is_self) {
            row->heaviest = value;
            if (row->site) row->site = site;
            row->frame = site->frames[depth];
        }
        if (is_self) hf_tally_add(&row->self, tally);
        hf_tally_add(&row->total, tally);
    }
}

static int larger_first(double a, double b) { return (a < b) - (a > b); }

static int compare_rows(gconstpointer left, gconstpointer right, gpointer context) {
    const hf_top_row *a = *(hf_top_row *const *)left, *b = *(hf_top_row *const *)right;
    const hf_top_options *options = context;
    const int self =
        larger_first(hf_metric_value(options->metric, &a->self), hf_metric_value(options->metric, &b->self));
    const int total =
        larger_first(hf_metric_value(options->metric, &a->total), hf_metric_value(options->metric, &b->total));
    if (self || total) return total && (options->by_total || !self) ? total : self;
    return strcmp(a->frame->name, b->frame->name);
}

hf_status hf_top_rank(hf_top *out, hf_query *query, hf_sites *sites, const hf_profile *profile, hf_top_options options,
                      hf_error *error) {
    static const GHashFunc HASHES[] = {hash_function, hash_line, hash_stack};
    static const GEqualFunc EQUALS[] = {same_function, same_line, same_stack};
    GHashTable *index = g_hash_table_new_full(HASHES[options.by], EQUALS[options.by], g_free, NULL);
    g_autoptr(GPtrArray) by_function = g_ptr_array_new();
    ranking r = {options, hf_query_own(query, index, (GDestroyNotify)g_hash_table_unref), by_function,
                 hf_query_own(query, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref)};
    hf_profile stacks = {0};
    for (size_t i = 0; i < profile->count; i++)
        hf_tally_add(hf_profile_at(&stacks, profile->rows[i].stack, 0), &profile->rows[i].tally);
    hf_profile_drop_empty(&stacks);

    double unnamed_bytes = 0;
    hf_status status = HF_OK;
    for (size_t i = 0; i < stacks.count; i++) {
        const hf_site *site;
        status = (options.by == HF_BY_STACK ? hf_sites_get : hf_sites_peek)(&site, sites, stacks.rows[i].stack, error);
        if (status) break;
        add_stack(&r, site, &stacks.rows[i].tally, i + 1);
        if (!site->frames[0]->named) unnamed_bytes += stacks.rows[i].tally.bytes;
    }
    const hf_tally total = hf_profile_total(&stacks);
    hf_profile_fini(&stacks);
    g_ptr_array_sort_with_data(r.rows, compare_rows, &options);
    *out = (hf_top){(const hf_top_row *const *)r.rows->pdata, r.rows->len, total,
                    total.bytes > 0 ? unnamed_bytes / total.bytes : 0};
    return status;
}

char *hf_top_row_name(const hf_top_row *row, hf_by by) {
    const hf_site_frame *frame = row->frame;
    if (by == HF_BY_LINE && *frame->file) return g_strdup_printf("%s %s:%u", frame->name, frame->file, frame->line);
    if (by != HF_BY_STACK) return g_strdup(frame->name);
    GString *folded = g_string_new(NULL);
    for (size_t depth = row->site->depth; depth--;)
        g_string_append(g_string_append(folded, row->site->frames[depth]->name), depth ? ";" : "");
    return g_string_free(folded, false);
}
