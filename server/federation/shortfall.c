#include "federation/shortfall.h"

#include <glib.h>

hf_shortfall hf_shortfall_after(hf_shortfall shortfall, int64_t from_ms) {
    if (from_ms >= shortfall.lost_to_ms) shortfall.lost = 0;
    return shortfall;
}

static void append_time(GString *text, const char *before, int64_t time_ms) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_ms / 1000);
    g_autofree char *spelled = time ? g_date_time_format_iso8601(time) : g_strdup("an unknown time");
    g_string_append_printf(text, "%s%s", before, spelled);
}

static void begin_clause(GString *text, hf_partitions set, const char *of_one, const char *of_several) {
    const bool is_one = !(set & (set - 1));
    g_string_append_printf(text, "%spartition%s %s %s",
                           text->len ? "; " : "the answer is incomplete: ", is_one ? "" : "s",
                           hf_partitions_format(set).text, is_one ? of_one : of_several);
}

char *hf_shortfall_describe(hf_shortfall shortfall) {
    GString *text = g_string_new(NULL);
    if (shortfall.missing)
        begin_clause(text, shortfall.missing, "is left out, since no server answers for it",
                     "are left out, since no server answers for them");
    if (shortfall.behind) begin_clause(text, shortfall.behind, "is behind the log", "are behind the log");
    if (shortfall.behind && shortfall.complete_ms)
        append_time(text, ", and may lack what came after ", shortfall.complete_ms);
    if (shortfall.lost) {
        begin_clause(text, shortfall.lost, "lacks pushes", "lack pushes");
        if (shortfall.lost_from_ms) append_time(text, " after ", shortfall.lost_from_ms);
        append_time(text, " up to ", shortfall.lost_to_ms);
        g_string_append(text, ", which left the log unread");
    }
    return g_string_free(text, !text->len);
}
