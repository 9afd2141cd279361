/* Explaining an empty selection, by applying its matchers one at a time to all that the store holds. */
#include "query/selection.h"

#include <string.h>

#include "query/coverage.h"
#include "query/internal.h"
#include "query/selector.h"

enum { MAX_LISTED = 6 };

/* The newest instances' distinct values first. */
static void append_values(GString *text, hf_query *query, const GPtrArray *instances, const char *label) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = instances->len; i--;) {
        const char *value = hf_instance_label(query, instances->pdata[i], label);
        if (*value && g_hash_table_add(seen, (void *)value) && g_hash_table_size(seen) <= MAX_LISTED)
            g_string_append_printf(text, "%s\"%s\"", g_hash_table_size(seen) > 1 ? ", " : "; there is ", value);
    }
    if (g_hash_table_size(seen) > MAX_LISTED)
        g_string_append_printf(text, " and %u more", g_hash_table_size(seen) - MAX_LISTED);
    if (g_hash_table_size(seen)) return;
    g_string_append_printf(text, "; none has a label `%s`, only service, version, instance", label);
    const hf_identity *newest = &((const hf_instance *)instances->pdata[instances->len - 1])->identity;
    for (size_t i = 0; i < newest->label_count; i++) g_string_append_printf(text, ", %s", newest->labels[i].name);
}

static void append_time(GString *text, const char *before, int64_t time_ms) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_ms / 1000);
    g_autofree char *spelled = g_date_time_format_iso8601(time);
    g_string_append_printf(text, "%s%s", before, spelled);
}

static void append_extent(GString *text, const GPtrArray *instances) {
    int64_t end_ms = 0;
    for (guint i = 0; i < instances->len; i++)
        end_ms = MAX(end_ms, ((const hf_instance *)instances->pdata[i])->progress.end_ms);
    append_time(text, "the instances that match have no data in the range; theirs runs from ",
                ((const hf_instance *)instances->pdata[0])->progress.start_ms);
    append_time(text, " to ", end_ms);
}

static GPtrArray *narrow(hf_query *query, const GPtrArray *instances, const hf_matcher *matcher) {
    GPtrArray *kept = g_ptr_array_new();
    for (guint i = 0; i < instances->len && !hf_query_check(query, NULL); i++) {
        bool matches;
        if (!hf_matcher_test(&matches, matcher, hf_instance_label(query, instances->pdata[i], matcher->label), NULL) &&
            matches)
            g_ptr_array_add(kept, instances->pdata[i]);
    }
    return kept;
}

static void explain(GString *text, const hf_selection *selection, const hf_selection *all) {
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    for (size_t i = 0; i < all->count; i++) g_ptr_array_add(left, (void *)all->instances[i]);
    for (guint i = 0; i < selection->matchers->len; i++) {
        const hf_matcher *matcher = &g_array_index(selection->matchers, hf_matcher, i);
        GPtrArray *kept = narrow(selection->query, left, matcher);
        if (!kept->len) {
            const char *sign = matcher->regex ? (matcher->negated ? "!~" : "=~") : (matcher->negated ? "!=" : "=");
            g_string_append_printf(text, "no instance%s has %s%s\"%s\"", i ? " that matches so far" : "",
                                   matcher->label, sign, matcher->value);
            append_values(text, selection->query, left, matcher->label);
        }
        g_ptr_array_unref(left);
        left = kept;
        if (!left->len) return;
    }
    append_extent(text, left);
}

const char *hf_selection_why_empty(const hf_selection *selection) {
    if (selection->lacked)
        return hf_query_own(
            selection->query,
            g_strdup_printf("only other tools' profiles are selected, and they tell no %s", selection->lacked), g_free);
    const hf_selection *all;
    if (selection->range.to_ms <= selection->expired_ms) return hf_coverage_expiry(selection);
    if (hf_select_everything(&all, selection->query, NULL)) return "no instance matches";
    if (!all->count && hf_query_shortfall_note(selection->query))
        return "the partitions that were read hold no service";
    if (!all->count) return "no service has reported to this server yet";
    g_autoptr(GString) text = g_string_new(NULL);
    explain(text, selection, all);
    return hf_query_text(selection->query, text->str);
}
