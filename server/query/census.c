#include "query/census.h"

#include <math.h>

#include "base/clock.h"
#include "query/history.h"
#include "query/internal.h"
#include "query/leaks.h"
#include "query/measure.h"

/* Instances that are read through one query, which keeps a copy of each. */
enum { BATCH = 256 };
/* Pushes that wait to be read, past which it is cheaper to list the instances again. */
enum { MAX_BACKLOG = 1 << 20 };

/* An instance that may push again. */
typedef struct {
    uint8_t id[HF_INSTANCE_ID_BYTES];
    uint32_t service; /* With `number`, which instance has the id: it is free again once that is removed. */
    uint64_t number;
    hf_tally settled; /* What it allocated in the pushes that ended by `settled_ms`, to which none can be added. */
    hf_tally counted; /* What its release has of it. */
    int64_t settled_ms;
    bool is_running;

    int64_t examined_mono_ns;     /* When it was last looked at for leaks, or zero. */
    uint64_t examined_sequence;   /* Its last reading then. */
    double leak_bytes_per_second; /* NAN until it can be judged. */
} member;

typedef struct {
    hf_release_figures figures; /* First, so that each leads to the other. */
    GHashTable *recent;         /* The members that run, or were lost lately. */
} release;

struct hf_census {
    hf_store *store;
    const hf_suppliers *suppliers;
    hf_site_options site_options;
    GArray *backlog; /* Of ids, oldest first. */
    size_t unread;   /* How many at its start must be read before any figure is whole. */
    bool has_listed_all;
    GHashTable *releases; /* By number. */
    GHashTable *members;  /* A set, by service and number. */
    /* By service: a GArray with a bit for each instance that is counted in full, and so needs no member. */
    GHashTable *closed;
    GStringChunk *names;
};

static guint hash_member(gconstpointer item) {
    const member *own = item;
    return (guint)own->number * 65599 + own->service;
}

static gboolean same_member(gconstpointer left, gconstpointer right) {
    const member *a = left, *b = right;
    return a->service == b->service && a->number == b->number;
}

static void free_release(void *owned) {
    g_hash_table_unref(((release *)owned)->recent);
    g_free(owned);
}

hf_census *hf_census_new(hf_store *store, const hf_suppliers *suppliers, hf_site_options options) {
    hf_census *census = g_new(hf_census, 1);
    *census = (hf_census){.store = store,
                          .suppliers = suppliers,
                          .site_options = options,
                          .backlog = g_array_new(false, false, HF_INSTANCE_ID_BYTES),
                          .releases = g_hash_table_new_full(NULL, NULL, NULL, free_release),
                          .members = g_hash_table_new_full(hash_member, same_member, g_free, NULL),
                          .closed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                          .names = g_string_chunk_new(4096)};
    return census;
}

void hf_census_free(hf_census *census) {
    if (!census) return;
    g_array_unref(census->backlog);
    g_hash_table_unref(census->releases);
    g_hash_table_unref(census->members);
    g_hash_table_unref(census->closed);
    g_string_chunk_free(census->names);
    g_free(census);
}

size_t hf_census_backlog(const hf_census *census) { return census->backlog->len; }

/* The byte that holds bit `number % 8` for it. */
static uint8_t *closed_byte(hf_census *census, const hf_instance *instance) {
    GArray *bits = g_hash_table_lookup(census->closed, GUINT_TO_POINTER(instance->service));
    if (!bits)
        g_hash_table_insert(census->closed, GUINT_TO_POINTER(instance->service), bits = g_array_new(false, true, 1));
    const guint index = (guint)(instance->number / 8);
    if (index >= bits->len) g_array_set_size(bits, index + 1);
    return &g_array_index(bits, uint8_t, index);
}

static bool is_closed(hf_census *census, const hf_instance *instance) {
    return *closed_byte(census, instance) >> instance->number % 8 & 1;
}

/* With what had expired before the census began, so that a restart does not make counters fall. */
static release *find_release(hf_census *census, const hf_instance *instance, const hf_release_record *record) {
    release *found = g_hash_table_lookup(census->releases, GUINT_TO_POINTER(instance->release));
    if (found) return found;
    found = g_new(release, 1);
    *found = (release){{.service = g_string_chunk_insert_const(census->names, instance->identity.service),
                        .version = g_string_chunk_insert_const(census->names, instance->identity.version),
                        .alloc_bytes = record->expired_bytes > 0 ? record->expired_bytes : NAN,
                        .alloc_objects = record->expired_objects > 0 ? record->expired_objects : NAN},
                       g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(census->releases, GUINT_TO_POINTER(instance->release), found);
    return found;
}

static member *find_member(hf_census *census, const hf_instance *instance) {
    const member wanted = {.service = instance->service, .number = instance->number};
    member *found = g_hash_table_lookup(census->members, &wanted);
    if (found) return found;
    found = g_memdup2(&wanted, sizeof wanted);
    memcpy(found->id, instance->identity.instance_id, sizeof found->id);
    found->leak_bytes_per_second = NAN;
    g_hash_table_add(census->members, found);
    return found;
}

/* Adds to a figure that may not be known yet. */
static void add_known(double *figure, double amount) { *figure = (isnan(*figure) ? 0 : *figure) + fmax(amount, 0); }

/* The next push may end in the same millisecond as the last, so that millisecond is read again each time. */
static hf_status count_instance(hf_census *census, hf_query *query, const hf_instance *instance, hf_error *error) {
    if (is_closed(census, instance)) return HF_OK;
    hf_release_record record;
    hf_status status =
        hf_view_release(&record, hf_query_view(query), instance->service, instance->identity.version, error);
    if (status) return status;
    release *owner = find_release(census, instance, &record);
    member *own = find_member(census, instance);
    /* No block ends at that time any more. */
    if (hf_progress_finest(&instance->progress, own->settled_ms + 1) != HF_LEVEL_PUSH) {
        own->settled = (hf_tally){0};
        own->settled_ms = 0;
    }
    const int64_t settled_ms = instance->progress.end_ms - 1;
    hf_span older, latest;
    status = hf_history_allocated(NULL, &older, query, instance, (hf_range){own->settled_ms, settled_ms}, error);
    if (!status)
        status = hf_history_allocated(NULL, &latest, query, instance, (hf_range){settled_ms, INT64_MAX}, error);
    if (status) return status;
    own->settled_ms = settled_ms;
    hf_tally_add(&own->settled, &older.allocated);
    hf_tally total = own->settled;
    hf_tally_add(&total, &latest.allocated);

    hf_release_figures *figures = &owner->figures;
    if (!hf_instance_lacks(instance, HF_ALLOC_BYTES))
        add_known(&figures->alloc_bytes, total.bytes - own->counted.bytes);
    if (!hf_instance_lacks(instance, HF_ALLOC_OBJECTS))
        add_known(&figures->alloc_objects, total.objects - own->counted.objects);
    own->counted = total;
    figures->heard_ms = MAX(figures->heard_ms, instance->progress.heard_ms);
    if (!instance->progress.exited || instance->progress.gap_count) {
        g_hash_table_add(owner->recent, own);
        return HF_OK;
    }
    *closed_byte(census, instance) |= 1 << instance->number % 8;
    g_hash_table_remove(owner->recent, own);
    g_hash_table_remove(census->members, own);
    return HF_OK;
}

/* Appends to an array of hf_instance. */
static hf_status load(GArray *instances, hf_query *query, const uint8_t *id, hf_error *error) {
    hf_instance instance;
    const hf_status status = hf_view_find_instance(&instance, hf_query_view(query), id, error);
    if (!status && !instance.identity.imported) g_array_append_val(instances, instance);
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}

static hf_status count_batch(hf_census *census, guint first, guint count, hf_error *error) {
    g_autoptr(hf_query) query = NULL;
    g_autoptr(GArray) instances = g_array_new(false, false, sizeof(hf_instance));
    const hf_selection *selection;
    hf_status status = hf_query_new(&query, census->store, 0, error);
    for (size_t i = first; !status && i < first + count; i++)
        status = load(instances, query, (const uint8_t *)census->backlog->data + i * HF_INSTANCE_ID_BYTES, error);
    if (!status) status = hf_select_these(&selection, query, instances, error);
    for (size_t i = 0; !status && i < selection->count; i++)
        status = count_instance(census, query, selection->instances[i], error);
    return status;
}

typedef struct {
    hf_census *census;
    hf_view *view;
    hf_error *error;
} listing;

static hf_status list_instance(void *context, hf_instance *instance) {
    const listing *l = context;
    if (is_closed(l->census, instance)) return HF_OK;
    const hf_status status = hf_view_identify(l->view, instance, l->error);
    if (!status) g_array_append_vals(l->census->backlog, instance->identity.instance_id, 1);
    return status;
}

static hf_status list_service(void *context, uint32_t service, const char *name) {
    const listing *l = context;
    (void)name;
    return hf_view_each_instance(l->view, service, list_instance, context, l->error);
}

static hf_status list_all(hf_census *census, hf_error *error) {
    listing l = {census, .error = error};
    g_array_set_size(census->backlog, 0);
    hf_status status = hf_view_new(&l.view, census->store, error);
    if (!status) {
        status = hf_view_each_service(l.view, list_service, &l, error);
        hf_view_free(l.view);
    }
    census->unread = census->backlog->len;
    census->has_listed_all = !status;
    return status;
}

hf_status hf_census_update(hf_census *census, const GArray *changed, int64_t budget_ns, hf_error *error) {
    const int64_t deadline_ns = hf_clock_mono_ns() + budget_ns;
    hf_status status = HF_OK;
    if (changed && census->has_listed_all && census->backlog->len - census->unread < MAX_BACKLOG)
        g_array_append_vals(census->backlog, changed->data, changed->len);
    else
        status = list_all(census, error);
    guint done = 0;
    while (!status && done < census->backlog->len && (!done || hf_clock_mono_ns() < deadline_ns)) {
        const guint count = MIN(BATCH, census->backlog->len - done);
        status = count_batch(census, done, count, error);
        if (!status) done += count;
    }
    if (done) g_array_remove_range(census->backlog, 0, done);
    census->unread -= MIN(census->unread, done);
    return status;
}

static hf_status count_states(hf_census *census, release *owner, hf_query *query, hf_error *error) {
    const int64_t now_ms = hf_query_now_ms(query);
    owner->figures.running = owner->figures.lost = 0;
    GHashTableIter each;
    gpointer item;
    g_hash_table_iter_init(&each, owner->recent);
    while (g_hash_table_iter_next(&each, &item, NULL)) {
        member *own = item;
        hf_instance instance;
        const hf_status status = hf_view_find_instance(&instance, hf_query_view(query), own->id, error);
        if (status && status != HF_ERR_NOT_FOUND) return status;
        if (status || instance.service != own->service || instance.number != own->number) {
            g_hash_table_iter_remove(&each);
            g_hash_table_remove(census->members, own);
            continue;
        }
        const hf_state state = hf_instance_state(&instance, now_ms);
        own->is_running = state == HF_STATE_RUNNING;
        if (own->is_running)
            owner->figures.running++;
        else if (state == HF_STATE_LOST && now_ms - instance.progress.heard_ms <= HF_CENSUS_KEEP_MS)
            owner->figures.lost++;
        else
            g_hash_table_iter_remove(&each);
    }
    return HF_OK;
}

static hf_status is_stored(bool *out, hf_query *query, const release *owner, uint32_t number, hf_error *error) {
    uint32_t service;
    hf_release_record record = {0};
    hf_status status = hf_view_find_service(&service, hf_query_view(query), owner->figures.service, error);
    if (!status) status = hf_view_release(&record, hf_query_view(query), service, owner->figures.version, error);
    *out = status || record.number == number;
    return status;
}

hf_status hf_census_list(GPtrArray *out, hf_census *census, hf_error *error) {
    if (census->unread) return HF_OK;
    g_autoptr(hf_query) query = NULL;
    hf_status status = hf_query_new(&query, census->store, 0, error);
    GHashTableIter each;
    gpointer number, owner;
    g_hash_table_iter_init(&each, census->releases);
    while (!status && g_hash_table_iter_next(&each, &number, &owner)) {
        bool remains = true;
        status = count_states(census, owner, query, error);
        if (!status) status = is_stored(&remains, query, owner, GPOINTER_TO_UINT(number), error);
        if (!remains) {
            g_hash_table_iter_remove(&each);
            continue;
        }
        const hf_release_figures *figures = owner;
        if (figures->running > 0 || hf_query_now_ms(query) - figures->heard_ms <= HF_CENSUS_KEEP_MS)
            g_ptr_array_add(out, owner);
    }
    return status;
}

static void list_running(GPtrArray *out, const release *owner) {
    GHashTableIter each;
    gpointer own;
    g_hash_table_iter_init(&each, owner->recent);
    while (g_hash_table_iter_next(&each, &own, NULL))
        if (((const member *)own)->is_running) g_ptr_array_add(out, own);
}

static hf_status select_members(const hf_selection **out, hf_query *query, member *const *members, size_t count,
                                hf_error *error) {
    g_autoptr(GArray) instances = g_array_new(false, false, sizeof(hf_instance));
    hf_status status = HF_OK;
    for (size_t i = 0; !status && i < count; i++) status = load(instances, query, members[i]->id, error);
    return status ? status : hf_select_these(out, query, instances, error);
}

static hf_status examine(member *own, hf_query *query, hf_sites *sites, hf_error *error) {
    const hf_selection *selection;
    hf_status status = select_members(&selection, query, &own, 1, error);
    if (status || !selection->count) return status;
    own->examined_mono_ns = hf_clock_mono_ns();
    const uint64_t sequence = selection->instances[0]->progress.last_sequence;
    if (sequence == own->examined_sequence) return HF_OK;
    hf_leaks leaks;
    if ((status = hf_leaks_gather(&leaks, selection, sites, error))) return status;
    own->examined_sequence = sequence;
    own->leak_bytes_per_second = leaks.quality.instances ? 0 : NAN;
    for (size_t i = 0; i < leaks.count; i++) own->leak_bytes_per_second += leaks.suspects[i]->growth.mean;
    return HF_OK;
}

static int longest_waiting_first(const void *left, const void *right) {
    const member *a = *(const member *const *)left, *b = *(const member *const *)right;
    return (a->examined_mono_ns > b->examined_mono_ns) - (a->examined_mono_ns < b->examined_mono_ns);
}

static hf_status examine_some(hf_census *census, hf_query *query, const GPtrArray *releases, int64_t budget_ns,
                              hf_error *error) {
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    for (guint i = 0; i < releases->len; i++) list_running(members, releases->pdata[i]);
    g_ptr_array_sort(members, longest_waiting_first);
    hf_sites *sites = hf_sites_new(query, &census->site_options);
    const int64_t deadline_ns = hf_clock_mono_ns() + budget_ns;
    hf_status status = HF_OK;
    for (guint i = 0; !status && i < members->len && (!i || hf_clock_mono_ns() < deadline_ns); i++)
        status = examine(members->pdata[i], query, sites, error);
    return status;
}

static hf_status measure_live(hf_release_figures *figures, const hf_selection *running, hf_error *error) {
    const hf_selection *with_bytes = hf_selection_having(running, HF_LIVE_BYTES);
    const hf_selection *with_objects = hf_selection_having(running, HF_LIVE_OBJECTS);
    hf_tally live;
    hf_status status = hf_measure_live_total(&live, with_bytes, error);
    figures->live_bytes = !status && with_bytes->count ? live.bytes : NAN;
    if (!status && (with_bytes->count < running->count || with_objects->count < running->count))
        status = hf_measure_live_total(&live, with_objects, error);
    figures->live_objects = !status && with_objects->count ? live.objects : NAN;
    return status;
}

static hf_status measure_release(release *owner, hf_query *query, hf_error *error) {
    hf_release_figures *figures = &owner->figures;
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    list_running(members, owner);
    figures->examined = figures->leaking = 0;
    figures->leak_bytes_per_second = NAN;
    for (guint i = 0; i < members->len; i++) {
        const double rate = ((const member *)members->pdata[i])->leak_bytes_per_second;
        if (isnan(rate)) continue;
        figures->examined++;
        figures->leaking += rate > 0;
        add_known(&figures->leak_bytes_per_second, rate);
    }
    const hf_selection *running;
    const hf_status status = select_members(&running, query, (member *const *)members->pdata, members->len, error);
    return status ? status : measure_live(figures, running, error);
}

hf_status hf_census_measure(hf_census *census, const GPtrArray *releases, int64_t leak_budget_ns, hf_query *wider,
                            hf_error *error) {
    g_autoptr(hf_query) query = NULL;
    hf_status status = hf_query_new(&query, census->store, 0, error);
    if (status) return status;
    hf_query_use_suppliers(query, census->suppliers);
    hf_query_set_wider(query, wider);
    status = examine_some(census, query, releases, leak_budget_ns, error);
    for (guint i = 0; !status && i < releases->len; i++) status = measure_release(releases->pdata[i], query, error);
    return status;
}
