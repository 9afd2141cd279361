/* Prometheus's scrape: the server's health, and the figures of the releases that run. */
#include "http/exchange.h"

#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

#include "formats/prometheus.h"
#include "http/footprint.h"

enum { MAX_RELEASES = 1000, MAX_RELEASES_OF_SERVICE = 20 };
/* Well inside the 10 s after which Prometheus gives up by default. */
static const int64_t UPDATE_BUDGET_NS = 2 * HF_NS_PER_S, LEAK_BUDGET_NS = 250 * HF_NS_PER_MS;

static void put_outcomes(GString *out, const char *name, const char *help, const char *const *outcomes,
                         const _Atomic uint64_t *counts) {
    hf_prometheus_heading(out, name, help);
    for (size_t i = 0; outcomes[i]; i++)
        hf_prometheus_sample(out, name, &(hf_label){"outcome", outcomes[i]}, 1, (double)counts[i]);
}

static void put_requests(GString *out, const hf_monitor *monitor) {
    put_outcomes(out, "heapfleet_server_pushes_total", "Pushes, by how they were answered.",
                 HF_NAMES("applied", "duplicate", "need_state", "refused", "unavailable"), monitor->pushes);
    hf_prometheus_single(out, "heapfleet_server_push_bytes_total", "Bytes received in pushes.",
                         (double)monitor->push_bytes);
    put_outcomes(out, "heapfleet_server_queries_total", "Other requests that use the store, by how they were answered.",
                 HF_NAMES("ok", "refused", "unavailable", "failed"), monitor->queries);
    hf_prometheus_histogram(out, "heapfleet_server_query_duration_seconds",
                            "From a query's arrival until its answer was sent.", &monitor->query_latency);
    hf_prometheus_single(out, "heapfleet_server_restarted_queries_total",
                         "Heavy queries that gave way for --query-memory.", (double)monitor->restarted_queries);
}

static void put_profiles(GString *out, const hf_receiver *receiver) {
    put_outcomes(out, "heapfleet_server_pyroscope_profiles_total",
                 "Profiles from Pyroscope's clients, by what became of them.", HF_NAMES(HF_FATE_NAMES),
                 hf_receiver_peek_counts(receiver));
}

static void put_writer(GString *out, const hf_ingest_health *health) {
    hf_prometheus_histogram(out, "heapfleet_server_commit_duration_seconds",
                            "Applying one group of pushes and syncing it to disk.", &health->commits);
    hf_prometheus_single(out, "heapfleet_server_commit_failures_total", "Groups of pushes that could not be written.",
                         (double)health->failed_commits);
    hf_prometheus_single(out, "heapfleet_server_roll_up_failures_total", "Failed attempts to build roll-ups.",
                         (double)health->failed_roll_ups);
    hf_prometheus_single(out, "heapfleet_server_retention_failures_total", "Failed attempts to remove old data.",
                         (double)health->failed_retentions);
    static const char DROPS[] = "heapfleet_server_early_drops_total";
    hf_prometheus_heading(out, DROPS, "Times that a tier was cut short for --max-disk or --max-instances.");
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++)
        hf_prometheus_sample(out, DROPS, &(hf_label){"tier", HF_NAMES("pushes", "minutes", "hours", "days")[level]}, 1,
                             (double)health->squeezes[level]);
    hf_prometheus_single(out, "heapfleet_server_store_full", "1 while pushes are refused for --max-disk.",
                         health->is_full);
    hf_prometheus_single(out, "heapfleet_server_queued_bytes", "Pushes that wait to be written.",
                         (double)health->queued_bytes);
}

static hf_status put_store(GString *out, hf_store *store, hf_error *error) {
    hf_store_size size;
    const hf_status status = hf_store_read_size(&size, store, error);
    if (status) return status;
    hf_prometheus_single(out, "heapfleet_server_store_bytes", "The size of the store.", (double)size.used_bytes);
    hf_prometheus_single(out, "heapfleet_server_store_used_bytes", "The part of the store that holds data.",
                         (double)size.held_bytes);
    hf_prometheus_single(out, "heapfleet_server_store_available_bytes", "Room left on the store's file system.",
                         (double)size.available_bytes);
    hf_prometheus_single(out, "heapfleet_server_stored_instances", "Instances in the store, whatever their state.",
                         (double)size.instances);
    return HF_OK;
}

static double count_descriptors(void) {
    g_autoptr(GDir) listing = g_dir_open("/proc/self/fd", 0, NULL);
    if (!listing) return NAN;
    double count = -1; /* The listing has one itself. */
    while (g_dir_read_name(listing)) count++;
    return count;
}

static void put_memory(GString *out) {
    const hf_footprint footprint = hf_footprint_read();
    if (!footprint.resident_bytes) return;
    hf_prometheus_single(out, "process_resident_memory_bytes", "Resident memory, with the store's cached pages.",
                         (double)footprint.resident_bytes);
    hf_prometheus_single(out, "heapfleet_server_anonymous_memory_bytes", "Resident memory that no file backs.",
                         (double)footprint.anonymous_bytes);
}

static void put_process(GString *out, const hf_monitor *monitor) {
    hf_prometheus_heading(out, "heapfleet_build_info", "Always 1; the label has the server's version.");
    hf_prometheus_sample(out, "heapfleet_build_info", &(hf_label){"version", HF_VERSION}, 1, 1);
    hf_prometheus_single(out, "process_start_time_seconds", "When the server started, in Unix time.",
                         (double)monitor->started_ms / 1000);
    hf_prometheus_single(out, "process_cpu_seconds_total", "User and system CPU time.",
                         (double)hf_clock_ns(CLOCK_PROCESS_CPUTIME_ID) / HF_NS_PER_S);
    put_memory(out);
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    hf_prometheus_single(out, "process_open_fds", "Open file descriptors.", count_descriptors());
    hf_prometheus_single(out, "process_max_fds", "The limit on open file descriptors.", (double)descriptors.rlim_cur);
}

/* Running releases keep their order from scrape to scrape, so that the same ones are left out. */
static int most_wanted_first(const void *left, const void *right) {
    const hf_release_figures *a = *(const hf_release_figures *const *)left;
    const hf_release_figures *b = *(const hf_release_figures *const *)right;
    if (a->running != b->running) return a->running > b->running ? -1 : 1;
    if (a->running == 0 && a->heard_ms != b->heard_ms) return a->heard_ms > b->heard_ms ? -1 : 1;
    const int order = strcmp(a->service, b->service);
    return order ? order : strcmp(a->version, b->version);
}

static GPtrArray *choose_releases(GPtrArray *releases) {
    g_ptr_array_sort(releases, most_wanted_first);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < releases->len && chosen->len < MAX_RELEASES; i++) {
        hf_release_figures *release = releases->pdata[i];
        const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, release->service));
        if (count == MAX_RELEASES_OF_SERVICE) continue;
        g_hash_table_insert(counts, (void *)release->service, GUINT_TO_POINTER(count + 1));
        g_ptr_array_add(chosen, release);
    }
    return chosen;
}

/* `partitions` is NULL for a server on its own. Otherwise it is a label, by which replicas are recognised. */
static void put_releases(GString *out, const GPtrArray *releases, const char *partitions) {
#define FIGURE(field) offsetof(hf_release_figures, field)
    static const struct {
        const char *name, *help;
        size_t offset;
    } FAMILIES[] = {
        {"heapfleet_running_instances", "Instances that run.", FIGURE(running)},
        {"heapfleet_lost_instances", "Instances that fell silent in the last hour without exiting.", FIGURE(lost)},
        {"heapfleet_live_bytes", "Live bytes of the running instances.", FIGURE(live_bytes)},
        {"heapfleet_live_objects", "Live objects of the running instances.", FIGURE(live_objects)},
        {"heapfleet_alloc_bytes_total", "Bytes that all its instances have allocated.", FIGURE(alloc_bytes)},
        {"heapfleet_alloc_objects_total", "Objects that all its instances have allocated.", FIGURE(alloc_objects)},
        {"heapfleet_leak_bytes_per_second", "Growth of all leak suspects on the examined instances.",
         FIGURE(leak_bytes_per_second)},
        {"heapfleet_leak_examined_instances", "Running instances that were examined for leaks.", FIGURE(examined)},
        {"heapfleet_leaking_instances", "Examined instances that have a leak suspect.", FIGURE(leaking)},
    };
#undef FIGURE
    for (size_t f = 0; f < G_N_ELEMENTS(FAMILIES); f++) {
        hf_prometheus_heading(out, FAMILIES[f].name, FAMILIES[f].help);
        for (guint i = 0; i < releases->len; i++) {
            const hf_release_figures *release = releases->pdata[i];
            const hf_label labels[] = {
                {"service", release->service}, {"version", release->version}, {"partitions", partitions}};
            hf_prometheus_sample(out, FAMILIES[f].name, labels, G_N_ELEMENTS(labels) - !partitions,
                                 G_STRUCT_MEMBER(const double, release, FAMILIES[f].offset));
        }
    }
}

static hf_status put_fleet(GString *out, const hf_request *request, const char *partitions, hf_error *error) {
    hf_census *census = request->server->monitor.census;
    g_autoptr(GArray) changed = hf_ingest_take_changed(request->server->ingest);
    g_autoptr(GPtrArray) releases = g_ptr_array_new();
    hf_status status = hf_census_update(census, changed, UPDATE_BUDGET_NS, error);
    if (!status) status = hf_census_list(releases, census, error);
    g_autoptr(GPtrArray) chosen = choose_releases(releases);
    if (!status) status = hf_census_measure(census, chosen, LEAK_BUDGET_NS, partitions ? request->query : NULL, error);
    if (status) return status;
    double running = 0;
    for (guint i = 0; i < releases->len; i++) running += ((const hf_release_figures *)releases->pdata[i])->running;
    const size_t backlog = hf_census_backlog(census);
    hf_prometheus_single(out, "heapfleet_server_running_instances", "Instances that run, of all releases.",
                         backlog && !releases->len ? NAN : running);
    hf_prometheus_single(out, "heapfleet_server_unread_instances", "Instances that this scrape had no time to read.",
                         (double)backlog);
    hf_prometheus_single(out, "heapfleet_server_omitted_releases", "Releases that are left out to bound the series.",
                         releases->len - chosen->len);
    put_releases(out, chosen, partitions);
    return HF_OK;
}

/* A server reports all that it holds, so replicas give the same series and none needs to know of another. */
static hf_status put_own_part(GString *out, const hf_request *request, hf_error *error) {
    static const char REPORTED[] = "heapfleet_server_reported_partitions";
    hf_cluster *cluster = request->server->cluster;
    const hf_partitions held = hf_cluster_held(cluster);
    const bool is_behind = hf_cluster_is_behind(cluster);
    hf_prometheus_heading(out, REPORTED,
                          "Partitions whose instances this server reports: all it holds, unless behind.");
    hf_prometheus_sample(out, REPORTED, &(hf_label){"partitions", hf_partitions_format(held).text}, 1,
                         is_behind ? 0 : __builtin_popcountll(held));
    return is_behind ? HF_OK : put_fleet(out, request, hf_partitions_format(held).text, error);
}

static void put_log(GString *out, hf_cluster *cluster) {
    int64_t lag_ms = 0;
    unsigned gaps = 0;
    for (unsigned partition = 0; partition < HF_PARTITION_COUNT; partition++) {
        const hf_partition_state state = hf_cluster_partition_state(cluster, partition);
        if (state.is_held) lag_ms = MAX(lag_ms, hf_clock_unix_ms() - state.complete_ms);
        gaps += state.lost_to_ms != 0;
    }
    hf_prometheus_single(out, "heapfleet_server_log_lag_seconds", "How far replay is behind, in the slowest partition.",
                         (double)lag_ms / 1000);
    hf_prometheus_single(out, "heapfleet_server_log_gap_partitions", "Partitions that missed some of the log.", gaps);
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_server *server = request->server;
    hf_monitor *monitor = &server->monitor;
    *out = (hf_reply){.body = g_string_new(NULL), .content_type = HF_PROMETHEUS_TYPE};
    put_process(out->body, monitor);
    put_requests(out->body, monitor);
    put_profiles(out->body, server->receiver);
    put_writer(out->body, hf_ingest_peek_health(server->ingest));
    if (server->cluster) put_log(out->body, server->cluster);
    hf_status status = put_store(out->body, server->store, error);
    /* It must not wait for a turn under the lock, for which the query that has the turn may be waiting. */
    hf_query_limit(request->query, 0, NULL, NULL);
    g_mutex_lock(&monitor->scraping);
    if (!status)
        status = server->cluster ? put_own_part(out->body, request, error) : put_fleet(out->body, request, NULL, error);
    g_mutex_unlock(&monitor->scraping);
    return status;
}

const hf_route hf_route_metrics = {"/metrics", .answer = answer, .role = HF_ROLE_READ};
