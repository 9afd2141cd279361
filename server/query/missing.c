#include "query/missing.h"

#include <string.h>

#include "query/internal.h"
#include "store/id_map.h"

typedef struct {
    const char *path;
    hf_missing_build *build; /* NULL if the location lacks nothing. */
} place;

typedef struct {
    hf_query *query;
    GPtrArray *builds;
    GHashTable *by_name; /* The builds, by the query's copy of their id or else of their path. */
    hf_id_map places;    /* By location. */
} search;

static hf_missing_build *build_lacked_by(search *s, const hf_location *location) {
    if ((location->frame_count && *location->frames[0].function) || !*location->module_path) return NULL;
    const hf_name_table *table = hf_query_name_table(s->query, location);
    if (table && hf_name_table_detail(table) == HF_DETAIL_LINES) return NULL;
    const char *id = hf_query_text(s->query, hf_build_id_format(location->build_id, location->build_id_bytes).text);
    const char *name = *id ? id : hf_query_text(s->query, location->module_path);
    hf_missing_build *build = g_hash_table_lookup(s->by_name, name);
    if (build) return build;
    build = g_new(hf_missing_build, 1);
    *build = (hf_missing_build){id, location->module_path, .table = table};
    g_hash_table_insert(s->by_name, (void *)name, build);
    g_ptr_array_add(s->builds, build);
    return build;
}

static hf_status get_place(const place **out, search *s, uint64_t id, hf_error *error) {
    uintptr_t *known = hf_id_map_at(&s->places, id);
    if ((*out = (const place *)*known)) return HF_OK;
    hf_stored_location stored;
    const hf_status status = hf_view_location(&stored, hf_query_view(s->query), id, error);
    if (status) return status;
    hf_query_supply_names(s->query, &stored);
    place *made = g_new(place, 1);
    *made = (place){stored.location.module_path, build_lacked_by(s, &stored.location)};
    *known = (uintptr_t)made;
    *out = made;
    return HF_OK;
}

/* `number` tells stacks apart, and is never zero. */
static hf_status add_stack(search *s, hf_sites *sites, const hf_row *row, size_t number, hf_error *error) {
    const hf_site *site;
    hf_stored_stack stack;
    hf_status status = hf_sites_peek(&site, sites, row->stack, error);
    if (!status) status = hf_view_stack(&stack, hf_query_view(s->query), row->stack, error);
    for (size_t i = 0; !status && i < stack.depth; i++) {
        const place *at;
        status = get_place(&at, s, stack.locations[i], error);
        if (status || !at->build || at->build->last_stack == number) continue;
        at->build->last_stack = number;
        hf_tally_add(&at->build->total, &row->tally);
        if (!site->frames[0]->named && strcmp(site->frames[0]->module, at->path) == 0)
            hf_tally_add(&at->build->self, &row->tally);
    }
    return status;
}

static int heavier_first(gconstpointer left, gconstpointer right, gpointer context) {
    const hf_missing_build *a = *(hf_missing_build *const *)left, *b = *(hf_missing_build *const *)right;
    const hf_metric metric = *(hf_metric *)context;
    double gap = hf_metric_value(metric, &b->self) - hf_metric_value(metric, &a->self);
    if (gap == 0) gap = hf_metric_value(metric, &b->total) - hf_metric_value(metric, &a->total);
    return gap == 0 ? strcmp(a->build_id, b->build_id) : gap > 0 ? 1 : -1;
}

hf_status hf_missing_builds(const GPtrArray **out, hf_query *query, hf_sites *sites, const hf_profile *profile,
                            const hf_profile *others, hf_metric metric, hf_error *error) {
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    search s = {query, hf_query_own(query, g_ptr_array_new_with_free_func(g_free), (GDestroyNotify)g_ptr_array_unref),
                .by_name = by_name};
    hf_profile stacks = {0};
    for (size_t i = 0; i < profile->count; i++)
        if (!hf_tally_is_empty(&profile->rows[i].tally))
            hf_tally_add(hf_profile_at(&stacks, profile->rows[i].stack, 0), &profile->rows[i].tally);
    for (size_t i = 0; i < others->count; i++)
        if (!hf_tally_is_empty(&others->rows[i].tally)) hf_profile_at(&stacks, others->rows[i].stack, 0);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < stacks.count; i++)
        if (stacks.rows[i].stack != HF_STACK_INHERITED) status = add_stack(&s, sites, &stacks.rows[i], i + 1, error);
    hf_profile_fini(&stacks);
    hf_id_map_fini(&s.places, g_free);
    g_ptr_array_sort_with_data(s.builds, heavier_first, &metric);
    *out = s.builds;
    return status;
}
