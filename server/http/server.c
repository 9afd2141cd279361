#include "http/exchange.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "http/upload.h"

enum {
    MAX_CONNECTIONS = 100000,
    RESERVED_DESCRIPTORS = 256, /* For the store and lingering sockets. */
    MIN_QUERY_WORKERS = 4,
    MAX_QUERY_WORKERS = 32,
    HEAVY_QUERY_CPU_MS = 200,
    QUERY_MEMORY_BYTES = 320 << 20,
    PUSH_DECODERS = 2,
    PROFILE_WORKERS = 8, /* Each waits for its commit, and those that wait together share one. */
    FLUSH_MS = 2000,     /* How long a stop waits for clients to take their last answers. */
};

static void wait_for_events(hf_server *server) {
    enum { OWN_COUNT = 3 };
    struct pollfd watched[OWN_COUNT + HF_MAX_LINGERING] = {
        {.fd = server->wake_fd, .events = POLLIN},
        {.fd = server->clients.handshakes.epoll_fd, .events = POLLIN},
        {.fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, .events = POLLIN}};
    memcpy(watched + OWN_COUNT, server->linger.sockets, server->linger.count * sizeof *watched);
    const unsigned sweep_ms = (unsigned)hf_clients_sweep(&server->clients);
    MHD_UNSIGNED_LONG_LONG timeout_ms = sweep_ms;
    MHD_get_timeout(server->daemon, &timeout_ms);
    poll(watched, OWN_COUNT + server->linger.count, (int)MIN(timeout_ms, sweep_ms));
    eventfd_t wakes;
    if (watched[0].revents) eventfd_read(server->wake_fd, &wakes);
}

/* libmicrohttpd's own epoll thread stalls when a multiple of 128 connections are ready at once, so we drive it. */
static void run_once(hf_server *server) {
    wait_for_events(server);
    for (hf_exchange *exchange; (exchange = g_async_queue_try_pop(server->finished)); server->suspended_count--) {
        if (exchange->upload) hf_upload_resumed(exchange);
        hf_clients_enter(&server->clients, exchange->connection, HF_CLIENT_TRANSFERRING);
        MHD_resume_connection(exchange->connection);
    }
    hf_handshakes_wake_ready(&server->clients.handshakes);
    MHD_run(server->daemon);
    hf_handshakes_rest(&server->clients.handshakes);
    hf_linger_drain(&server->linger);
}

static void *run_network(void *context) {
    hf_server *server = context;
    while (!server->stopping) run_once(server);
    MHD_quiesce_daemon(server->daemon);
    shutdown(server->listener.fd, SHUT_RDWR);
    /* Stopping the daemon with a suspended connection would abort the process. */
    while (server->suspended_count) run_once(server);
    const int64_t deadline_ns = hf_clock_mono_ns() + FLUSH_MS * HF_NS_PER_MS;
    while (server->unsent_count && hf_clock_mono_ns() < deadline_ns) run_once(server);
    hf_handshakes_wake_all(&server->clients.handshakes);
    MHD_stop_daemon(server->daemon);
    hf_linger_fini(&server->linger);
    return NULL;
}

static unsigned connection_limit(void) {
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    const rlim_t reserved = MIN(RESERVED_DESCRIPTORS, descriptors.rlim_cur / 2);
    return (unsigned)MIN(descriptors.rlim_cur - reserved, MAX_CONNECTIONS);
}

static hf_status start_daemon(hf_server *server, hf_error *error) {
    server->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    server->clients.limit = connection_limit();
    server->clients.tls = server->tls;
    const unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (server->tls ? MHD_USE_TLS : 0);
    // clang-format off
    if (server->wake_fd >= 0)
        server->daemon = MHD_start_daemon(flags, 0, NULL, NULL,
                                          hf_exchange_handle, server,
                                          MHD_OPTION_URI_LOG_CALLBACK, hf_exchange_begin, server,
                                          MHD_OPTION_NOTIFY_COMPLETED, hf_exchange_end, server,
                                          MHD_OPTION_LISTEN_SOCKET, server->listener.fd,
                                          MHD_OPTION_NOTIFY_CONNECTION, hf_clients_notify, &server->clients,
                                          MHD_OPTION_ARRAY, hf_tls_options(server->tls),
                                          MHD_OPTION_CONNECTION_LIMIT, server->clients.limit,
                                          MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)HF_IDLE_TIMEOUT_S,
                                          MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
                                          MHD_OPTION_END);
    // clang-format on
    return server->daemon ? HF_OK : hf_fail(error, HF_ERR_IO, "cannot start the HTTP server: %s", g_strerror(errno));
}

/* Stop them whether it fails or not. */
static hf_status start_threads(hf_server *server, const hf_server_options *options, hf_error *error) {
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    const int workers = CLAMP((int)g_get_num_processors(), MIN_QUERY_WORKERS, MAX_QUERY_WORKERS);
    server->ingest = hf_ingest_start(server->store, &server->bounds, server->cluster);
    server->intake = hf_ingest_intake(server->ingest);
    if (server->cluster)
        server->intake = hf_cluster_start(server->cluster, server->ingest, &server->bounds, server->suppliers.library);
    const hf_status status =
        server->cluster ? hf_federation_start(&server->federation, server->cluster, server->store, error) : HF_OK;
    server->stopping = status != HF_OK;
    server->query_workers = g_thread_pool_new(hf_query_job, server, workers, TRUE, NULL);
    /* One core is left to pushes and quick queries. */
    server->pacer = (hf_pacer){server->query_workers,
                               workers,
                               MAX((int)g_get_num_processors() - 1, 1),
                               HEAVY_QUERY_CPU_MS * HF_NS_PER_MS,
                               options->query_memory_bytes ? options->query_memory_bytes : QUERY_MEMORY_BYTES,
                               options->query_time_ns ? options->query_time_ns : HF_QUERY_DEADLINE_S * HF_NS_PER_S,
                               .stopping = &server->stopping};
    server->push_decoders = g_thread_pool_new(hf_push_job, server, PUSH_DECODERS, TRUE, NULL);
    server->receiver = hf_receiver_new(&server->intake);
    server->profile_workers = g_thread_pool_new(hf_pyroscope_job, server, PROFILE_WORKERS, TRUE, NULL);
    hf_upload_start_threads(server);
    server->janitor = hf_janitor_start(server->store, server->suppliers.library, server->bounds.keep_ms[HF_LEVEL_DAY]);
    server->network_thread = g_thread_new("network", run_network, server);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return status;
}

static void stop_threads(hf_server *server) {
    server->stopping = true;
    eventfd_write(server->wake_fd, 1);
    g_thread_join(server->network_thread);
    hf_upload_stop_threads(server);
    hf_janitor_stop(server->janitor);
    g_thread_pool_free(server->query_workers, FALSE, TRUE);
    g_thread_pool_free(server->push_decoders, FALSE, TRUE);
    g_thread_pool_free(server->profile_workers, FALSE, TRUE);
    hf_receiver_free(server->receiver);
    hf_federation_stop(server->federation);
    if (server->cluster) hf_cluster_stop(server->cluster);
    hf_ingest_stop(server->ingest);
}

static hf_status open_suppliers(hf_suppliers *out, const hf_server_options *options, hf_error *error) {
    out->library = hf_library_new(options->data_directory, options->symbol_limits);
    return options->debuginfod ? hf_debuginfod_new(&out->debuginfod, options->debuginfod, out->library, error) : HF_OK;
}

hf_status hf_server_start(hf_server **out, const hf_server_options *options, hf_error *error) {
    json_object_seed(0);
    hf_server *server = g_new0(hf_server, 1);
    server->listener.fd = server->wake_fd = -1;
    server->bounds = options->bounds;
    server->wrappers = g_strdupv((char **)options->wrappers);
    server->data_directory = g_strdup(options->data_directory);
    g_mutex_init(&server->monitor.scraping);
    server->finished = g_async_queue_new();
    server->allowed_hosts = g_strdupv((char **)options->allowed_hosts);
    hf_handshakes_init(&server->clients.handshakes);
    server->allows_remote = options->allow_remote;
    server->clients.timeout_ns =
        options->client_timeout_ns ? options->client_timeout_ns : HF_CLIENT_TIMEOUT_S * HF_NS_PER_S;
    hf_status status = hf_secrets_open(server, options, error);
    if (!status)
        status = hf_listener_open(&server->listener, server->tls ? "https" : "http", options->listen,
                                  options->allow_remote || server->keyring, error);
    if (!status) status = hf_store_open(&server->store, options->data_directory, error);
    if (!status) status = open_suppliers(&server->suppliers, options, error);
    if (!status && options->cluster.urls)
        status = hf_cluster_open(&server->cluster, &options->cluster, server->store, error);
    if (!status) status = start_daemon(server, error);
    if (status) {
        hf_server_stop(server);
        return status;
    }
    server->monitor.started_ms = hf_clock_unix_ms();
    server->monitor.census = hf_census_new(server->store, &server->suppliers,
                                           (hf_site_options){.more_wrappers = (const char *const *)server->wrappers});
    status = start_threads(server, options, error);
    if (status)
        hf_server_stop(server);
    else
        *out = server;
    return status;
}

bool hf_server_is_loopback(const hf_server *server) { return server->listener.is_loopback; }

const char *hf_server_url(const hf_server *server) { return server->listener.url; }

void hf_server_stop(hf_server *server) {
    if (!server) return;
    if (server->suppliers.library) hf_library_stop(server->suppliers.library);
    if (server->cluster) hf_cluster_hurry(server->cluster);
    if (server->network_thread) stop_threads(server);
    hf_debuginfod_free(server->suppliers.debuginfod);
    hf_cluster_close(server->cluster);
    hf_library_free(server->suppliers.library);
    hf_census_free(server->monitor.census);
    g_mutex_clear(&server->monitor.scraping);
    hf_store_close(server->store);
    if (server->wake_fd >= 0) close(server->wake_fd);
    if (server->listener.fd >= 0) close(server->listener.fd);
    g_async_queue_unref(server->finished);
    g_free(server->data_directory);
    hf_handshakes_fini(&server->clients.handshakes);
    hf_secrets_close(server);
    g_strfreev(server->allowed_hosts);
    g_strfreev(server->wrappers);
    g_free(server->listener.url);
    g_free(server);
}
