#include "query/lifetimes.h"

#include <string.h>

#include "base/clock.h"
#include "query/fleet.h"
#include "query/history.h"
#include "query/internal.h"
#include "query/measure.h"
#include "query/rows.h"

typedef enum { ALLOCATED, FREED, LIVE, TABLE_COUNT } table;

typedef struct {
    hf_lifetimes *out;
    hf_sites *sites;
    const char *function;
    unsigned first_long_class;
    hf_profile rows[TABLE_COUNT];
    GHashTable *by_name; /* Of hf_lifetime_site, by the query's copy of the name. */
    GPtrArray *found;
} gathering;

static const hf_selection *with_lifetimes(const hf_selection *selection) {
    hf_selection *live = hf_query_own(selection->query, g_memdup2(selection, sizeof *selection), g_free);
    live->instances = hf_query_own(selection->query, g_new(const hf_instance *, selection->count), g_free);
    live->count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const hf_instance *instance = selection->instances[i];
        if (hf_instance_is_foreign(instance) || hf_instance_lacks(instance, HF_ALLOC_BYTES))
            g_hash_table_add(live->partial_releases, GUINT_TO_POINTER(instance->release));
        else
            live->instances[live->count++] = instance;
    }
    return live;
}

static hf_status add_block(void *context, const hf_block *block) {
    gathering *g = context;
    hf_profile_add(&g->rows[ALLOCATED], &block->allocated, 1);
    hf_profile_add(&g->rows[FREED], &block->freed, 1);
    hf_loss_add(&g->out->quality.loss, &block->span.loss);
    return HF_OK;
}

static hf_status add_ages(gathering *g, const hf_selection *selection, const hf_instance *instance, hf_error *error) {
    hf_snapshots sent;
    hf_status status = hf_view_snapshots(&sent, hf_query_view(selection->query), instance, HF_SNAPSHOTS_OF_AGES, error);
    const hf_progress *progress = &instance->progress;
    if (!status && sent.count &&
        (progress->end_ms <= selection->range.to_ms ||
         progress->birth_ms + (int64_t)(sent.items->age_ns / HF_NS_PER_MS) <= selection->range.to_ms)) {
        status = hf_rows_narrow(&sent.items->rows, selection->query, instance, error);
        hf_profile_add(&g->rows[LIVE], &sent.items->rows, 1);
        g->out->aged_instances++;
    }
    hf_snapshots_fini(&sent);
    return status;
}

static hf_status add_instances(gathering *g, const hf_selection *selection, hf_error *error) {
    const int64_t now_ms = hf_query_now_ms(selection->query), moment_ms = hf_measurement_moment_ms(selection);
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < selection->count; i++) {
        const hf_instance *instance = selection->instances[i];
        hf_quality_add_instance(&g->out->quality, instance, now_ms);
        hf_span span;
        status = hf_history_allocated(NULL, &span, selection->query, instance,
                                      (hf_range){MAX(selection->given.from_ms, 0), selection->range.to_ms}, error);
        g->out->instance_seconds += (double)span.duration_ns / HF_NS_PER_S;
        if (!status && hf_instance_is_running_at(instance, moment_ms, now_ms))
            status = add_ages(g, selection, instance, error);
    }
    return status;
}

static void add_row(hf_lifetime_site *site, const gathering *g, table which, const hf_row *row) {
    if (which == ALLOCATED) {
        hf_tally_add(&site->allocated, &row->tally);
    } else if (row->size_class < HF_LIFETIME_CLASS_COUNT) {
        hf_tally_add(&(which == FREED ? site->freed : site->live)[row->size_class], &row->tally);
        if (which == FREED && row->size_class < g->first_long_class) hf_tally_add(&site->short_lived, &row->tally);
    }
}

static hf_status add_table(gathering *g, table which, hf_error *error) {
    for (size_t i = 0; i < g->rows[which].count; i++) {
        const hf_row *row = &g->rows[which].rows[i];
        const hf_site *stack;
        const hf_status status = hf_sites_get(&stack, g->sites, row->stack, error);
        if (status) return status;
        const hf_site_frame *frame = stack->frames[0];
        if (g->function && strcmp(frame->name, g->function) != 0) continue;
        hf_lifetime_site *site = g_hash_table_lookup(g->by_name, frame->name);
        if (!site) {
            site = g_new0(hf_lifetime_site, 1);
            site->frame = frame;
            g_hash_table_insert(g->by_name, (void *)frame->name, site);
            g_ptr_array_add(g->found, site);
        }
        add_row(site, g, which, row);
        add_row(&g->out->all, g, which, row);
    }
    return HF_OK;
}

static int most_poolable_first(gconstpointer left, gconstpointer right) {
    const hf_lifetime_site *a = *(hf_lifetime_site *const *)left, *b = *(hf_lifetime_site *const *)right;
    if (a->short_lived.objects != b->short_lived.objects)
        return a->short_lived.objects < b->short_lived.objects ? 1 : -1;
    if (a->allocated.objects != b->allocated.objects) return a->allocated.objects < b->allocated.objects ? 1 : -1;
    return strcmp(a->frame->name, b->frame->name);
}

static void rank(hf_lifetimes *out, GPtrArray *found) {
    g_ptr_array_sort(found, most_poolable_first);
    out->sites = (const hf_lifetime_site *const *)found->pdata;
    out->site_count = found->len;
    out->quality.samples = out->all.allocated.samples;
    for (size_t i = 0; i < out->site_count && out->all.allocated.bytes > 0; i++)
        if (!out->sites[i]->frame->named)
            out->quality.unnamed_share += out->sites[i]->allocated.bytes / out->all.allocated.bytes;
}

hf_status hf_lifetimes_gather(const hf_lifetimes **out, const hf_selection *selection, hf_sites *sites,
                              const char *function, unsigned first_long_class, hf_error *error) {
    hf_query *query = selection->query;
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    gathering g = {hf_query_own(query, g_new0(hf_lifetimes, 1), g_free),
                   sites,
                   function,
                   first_long_class,
                   .by_name = by_name,
                   .found =
                       hf_query_own(query, g_ptr_array_new_with_free_func(g_free), (GDestroyNotify)g_ptr_array_unref)};
    hf_quality_add_blind(&g.out->quality, selection, HF_ALLOC_BYTES);
    selection = with_lifetimes(selection);
    hf_status status = hf_fleet_scan(selection, HF_PART_ALLOCATED | HF_PART_FREED, add_block, &g, error);
    if (!status) status = add_instances(&g, selection, error);
    for (table which = 0; which < TABLE_COUNT; which++) {
        if (!status) status = add_table(&g, which, error);
        hf_profile_fini(&g.rows[which]);
    }
    rank(g.out, g.found);
    if (!status) *out = g.out;
    return status;
}
