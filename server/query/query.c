#include "query/internal.h"

#include "base/clock.h"
#include "base/units.h"
#include "query/rows.h"

typedef struct {
    void *item;
    GDestroyNotify release;
} possession;

struct hf_query {
    hf_view *view;
    int64_t now_ms, began_mono_ns, time_ns;
    GArray *possessions;
    GStringChunk *texts;
    GHashTable *row_filters; /* By the address of a selected instance. */
    hf_supplied *supplied;
    hf_pace_fn pace;
    void *pace_context;
    const char *retention_note;
    int64_t earliest_ms;
    hf_shortfall_fn shortfall;
    void *shortfall_context;
    hf_query *wider;
};

static void release_possession(void *owned) { ((possession *)owned)->release(((possession *)owned)->item); }

hf_query *hf_query_begin(int64_t began_mono_ns) {
    hf_query *query = g_new(hf_query, 1);
    *query = (hf_query){.began_mono_ns = began_mono_ns,
                        .time_ns = HF_QUERY_DEADLINE_S * HF_NS_PER_S,
                        .possessions = g_array_new(false, false, sizeof(possession)),
                        .texts = g_string_chunk_new(4096),
                        .row_filters = g_hash_table_new(NULL, NULL),
                        .earliest_ms = INT64_MAX};
    g_array_set_clear_func(query->possessions, release_possession);
    return query;
}

void hf_query_look(hf_query *query, hf_view *view, hf_shortfall_fn shortfall, void *context) {
    query->view = view;
    query->now_ms = hf_clock_unix_ms();
    query->shortfall = shortfall;
    query->shortfall_context = context;
}

hf_status hf_query_new(hf_query **out, hf_store *store, int64_t now_ms, hf_error *error) {
    hf_view *view;
    const hf_status status = hf_view_new(&view, store, error);
    if (status) return status;
    *out = hf_query_begin(hf_clock_mono_ns());
    hf_query_look(*out, view, NULL, NULL);
    if (now_ms) (*out)->now_ms = now_ms;
    return HF_OK;
}

void hf_query_free(hf_query *query) {
    if (!query) return;
    g_array_unref(query->possessions);
    g_hash_table_unref(query->row_filters);
    g_string_chunk_free(query->texts);
    if (query->view) hf_view_free(query->view);
    g_free(query);
}

int64_t hf_query_now_ms(const hf_query *query) { return query->now_ms; }

void hf_query_limit(hf_query *query, int64_t time_ns, hf_pace_fn pace, void *context) {
    if (time_ns) query->time_ns = time_ns;
    query->pace = pace;
    query->pace_context = context;
}

int64_t hf_query_time_ns(const hf_query *query) { return query->time_ns; }

hf_status hf_query_check(const hf_query *query, hf_error *error) {
    if (hf_clock_mono_ns() - query->began_mono_ns < query->time_ns)
        return query->pace ? query->pace(query->pace_context, error) : HF_OK;
    return hf_fail(error, HF_ERR_FULL, "the query ran for over %s; narrow its selector or its range",
                   hf_format_duration((double)query->time_ns / HF_NS_PER_S).text);
}

hf_view *hf_query_view(hf_query *query) { return query->view; }

void hf_query_set_wider(hf_query *query, hf_query *wider) { query->wider = wider; }

hf_status hf_query_find_instance(hf_instance *out, hf_query *query, const uint8_t *id, hf_error *error) {
    const hf_status status = hf_view_find_instance(out, query->view, id, error);
    return status == HF_ERR_NOT_FOUND && query->wider ? hf_query_find_instance(out, query->wider, id, error) : status;
}

hf_supplied **hf_query_supplied(hf_query *query) { return &query->supplied; }

void *hf_query_own(hf_query *query, void *item, GDestroyNotify release) {
    const possession owned = {item, release};
    g_array_append_val(query->possessions, owned);
    return item;
}

const char *hf_query_text(hf_query *query, const char *text) { return g_string_chunk_insert_const(query->texts, text); }

hf_row_filter *hf_query_row_filter(hf_query *query, const hf_instance *instance) {
    return g_hash_table_lookup(query->row_filters, instance);
}

void hf_query_set_row_filter(hf_query *query, const hf_instance *instance, hf_row_filter *filter) {
    g_hash_table_insert(query->row_filters, (void *)instance, filter);
}

const char *hf_query_retention_note(const hf_query *query) { return query->retention_note; }

void hf_query_note_retention(hf_query *query, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *clause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *before = query->retention_note;
    if (before && strstr(before, clause)) return;
    g_autofree char *note = before ? g_strjoin("; ", before, clause, NULL) : g_strdup(clause);
    query->retention_note = hf_query_text(query, note);
}

void hf_query_note_start(hf_query *query, int64_t from_ms) { query->earliest_ms = MIN(query->earliest_ms, from_ms); }

int64_t hf_query_earliest_ms(const hf_query *query) {
    return query->earliest_ms == INT64_MAX ? INT64_MIN : query->earliest_ms;
}

const char *hf_query_shortfall_note(hf_query *query) {
    g_autofree char *note =
        query->shortfall ? query->shortfall(query->shortfall_context, hf_query_earliest_ms(query)) : NULL;
    return note ? hf_query_text(query, note) : NULL;
}
