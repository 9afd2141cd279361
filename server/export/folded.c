/* Folded stacks, as flamegraph.pl reads them and difffolded.pl writes them. The format has no way to quote. */
#include "export/writers.h"

#include "export/numbers.h"
#include "present/text.h"

static char *make_safe(const char *name) {
    char *safe = g_strdelimit(hf_text_printable(name), ";", ':');
    /* A number at the end of the last name would be taken for a column, and readers trim the line. */
    char *end = safe + strlen(safe);
    while (end > safe && (g_ascii_isdigit(end[-1]) || end[-1] == '.')) end--;
    if (end > safe && end[-1] == ' ') end[-1] = '_';
    if (*safe == ' ') *safe = '_';
    return safe;
}

static void put_stack(GString *out, GPtrArray *safe_names, const hf_site *site) {
    for (size_t depth = site->depth; depth--;) {
        const hf_site_frame *frame = site->frames[depth];
        if (frame->function >= safe_names->len) g_ptr_array_set_size(safe_names, (gint)frame->function + 1);
        if (!safe_names->pdata[frame->function]) safe_names->pdata[frame->function] = make_safe(frame->name);
        g_string_append_c(g_string_append(out, safe_names->pdata[frame->function]), depth ? ';' : ' ');
    }
}

static int by_names(const void *left, const void *right) {
    const hf_site *a = (*(const hf_sample *const *)left)->site, *b = (*(const hf_sample *const *)right)->site;
    for (size_t i = 1; a != b && i <= MIN(a->depth, b->depth); i++) {
        const hf_site_frame *x = a->frames[a->depth - i], *y = b->frames[b->depth - i];
        if (x->function != y->function) return strcmp(x->name, y->name);
    }
    return (a->depth > b->depth) - (a->depth < b->depth);
}

hf_status hf_export_folded(GString *out, const hf_samples *samples, hf_error *error) {
    g_ptr_array_sort(samples->items, by_names);
    hf_sample *const *items = (hf_sample *const *)samples->items->pdata;
    g_autoptr(GPtrArray) safe_names = g_ptr_array_new_with_free_func(g_free);
    const char *root = hf_query_shortfall_note(samples->query) ? "[incomplete];" : "";
    double carry = 0;
    hf_status status = HF_OK;
    for (size_t first = 0, end = 0; !status && first < samples->items->len; first = end) {
        double sums[HF_SIDE_COUNT] = {0};
        for (; end < samples->items->len && by_names(&items[first], &items[end]) == 0; end++)
            sums[items[end]->is_base ? HF_BASE : HF_HEAD] += items[end]->values[samples->chosen];
        if (!samples->is_comparison) sums[HF_HEAD] = (double)hf_round_carrying(sums[HF_HEAD], &carry);
        if (sums[HF_BASE] == 0 && sums[HF_HEAD] == 0) continue;
        put_stack(g_string_append(out, root), safe_names, items[first]->site);
        for (int side = samples->is_comparison ? HF_BASE : HF_HEAD; side < HF_SIDE_COUNT; side++) {
            hf_put_decimal(out, sums[side]);
            g_string_append_c(out, side == HF_HEAD ? '\n' : ' ');
        }
        status = hf_export_check(samples->query, out->len, error);
    }
    return status;
}
