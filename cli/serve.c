#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/serve_access.h"
#include "cli/serve_bounds.h"
#include "cli/serve_cluster.h"
#include "http/server.h"

#define DEFAULT_LISTEN "127.0.0.1:7470"

/* Each agent keeps a connection open, and the usual soft limit is 1,024. */
static void raise_descriptor_limit(void) {
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
}

/* Roll-ups and queries take and free megabytes many times a second, and fresh pages cost more than the work in them.
 * So each of a few arenas keeps that much. */
static void keep_freed_memory(void) {
    enum { KEPT_BYTES = 16 << 20, ARENAS = 8 };
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BYTES);
    mallopt(M_TOP_PAD, KEPT_BYTES);
    mallopt(M_ARENA_MAX, ARENAS);
}

/* Blocked from the start, so that one that comes while the store opens also ends in a clean stop. */
static sigset_t block_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

static atomic_bool has_given_up;

/* Ends with a failure, so that whatever runs the server starts it again, with its files read anew. */
static void give_up(void) {
    has_given_up = true;
    kill(getpid(), SIGTERM);
}

static GStrv split_patterns(const char *list) {
    GStrv patterns = g_strsplit(list ? list : "", ",", 0);
    for (char **pattern = patterns; *pattern; pattern++) g_strstrip(*pattern);
    return patterns;
}

static int read_symbol_limits(hf_worker_limits *out, const hf_arguments *arguments) {
    const char *memory = hf_argument(arguments, "symbols-memory"), *time = hf_argument(arguments, "symbols-time");
    int64_t time_ns = 0;
    if (memory && (hf_parse_bytes(&out->memory_bytes, memory) || !out->memory_bytes))
        return hf_refuse("--symbols-memory is %s; it needs a size such as 16GiB", memory);
    if (time && (hf_parse_duration(&time_ns, time) || time_ns < HF_NS_PER_S))
        return hf_refuse("--symbols-time is %s; it needs a second or more, such as 30m", time);
    out->seconds = (unsigned)MIN(time_ns / HF_NS_PER_S, INT_MAX);
    return 0;
}

static int read_query_limits(hf_server_options *out, const hf_arguments *arguments) {
    const char *memory = hf_argument(arguments, "query-memory"), *time = hf_argument(arguments, "query-time");
    if (memory && (hf_parse_bytes(&out->query_memory_bytes, memory) || !out->query_memory_bytes))
        return hf_refuse("--query-memory is %s; it needs a size such as 4GiB", memory);
    if (time && (hf_parse_duration(&out->query_time_ns, time) || !out->query_time_ns))
        return hf_refuse("--query-time is %s; it needs a duration such as 2m", time);
    return 0;
}

static int run(const hf_arguments *arguments) {
    const char *listen = hf_argument(arguments, "listen");
    g_auto(GStrv) wrappers = split_patterns(hf_argument(arguments, "wrappers"));
    g_auto(GStrv) debuginfod =
        hf_argument(arguments, "debuginfod") ? g_strsplit_set(hf_argument(arguments, "debuginfod"), ", ", 0) : NULL;
    hf_server_options options = {.data_directory = hf_argument(arguments, "data"),
                                 .listen = listen ? listen : DEFAULT_LISTEN,
                                 .allow_remote = hf_argument(arguments, "allow-remote") != NULL,
                                 .wrappers = (const char *const *)wrappers,
                                 .debuginfod = (const char *const *)debuginfod};
    if (!options.data_directory) return hf_refuse("serve needs --data DIR, the directory that keeps the profiles");
    if (read_symbol_limits(&options.symbol_limits, arguments)) return HF_EXIT_ERROR;
    if (read_query_limits(&options, arguments)) return HF_EXIT_ERROR;
    if (hf_read_bounds(&options.bounds, arguments)) return HF_EXIT_ERROR;
    g_auto(GStrv) hosts = split_patterns(hf_argument(arguments, "allow-host"));
    options.allowed_hosts = (const char *const *)hosts;
    if (hf_serve_read_access(&options, arguments)) return HF_EXIT_ERROR;
    g_auto(GStrv) nats = hf_argument(arguments, "nats") ? split_patterns(hf_argument(arguments, "nats")) : NULL;
    options.cluster.urls = (const char *const *)nats;
    options.cluster.give_up = give_up;
    if (hf_serve_read_cluster(&options.cluster, arguments)) return HF_EXIT_ERROR;
    const sigset_t signals = block_signals();
    signal(SIGPIPE, SIG_IGN); /* The reader of the log may go away. */
    raise_descriptor_limit();
    keep_freed_memory();
    hf_server *server;
    hf_error error;
    if (hf_server_start(&server, &options, &error)) return hf_refuse("%s", error.message);
    hf_say("serving %s on %s", options.data_directory, hf_server_url(server));
    hf_serve_warn_of_access(server, &options);
    for (int received; sigwait(&signals, &received) == 0 && received == SIGHUP;) hf_server_reload(server, hf_say);
    hf_server_stop(server);
    hf_say("stopped");
    return has_given_up ? HF_EXIT_ERROR : 0;
}

static const hf_option OPTIONS[] = {
    {"data", "DIR", .help = "Keep the profiles in DIR, which is made if missing (required)"},
    {"listen", "HOST:PORT", .help = "Default: " DEFAULT_LISTEN ". Port 0 takes a free one"},
    {"wrappers", "NAMES", "More allocation wrappers for every query: 'pool_alloc,arena_*'", .is_list = true},
    {"debuginfod", "URLS", "Fetch missing debug files from these servers (default: from none)", .is_list = true},
    {"query-time", "DURATION", .help = "The time for one query (default: 30s)"},
    {"query-memory", "SIZE", .help = "Past it, heavy queries run one at a time (default: 320MiB)"},
    {"symbols-memory", "SIZE", .help = "The memory for reading one debug file (default: 8GiB)"},
    {"symbols-time", "DURATION", .help = "The time for reading one debug file (default: 20m)"},
    {0}};

const hf_command hf_command_serve = {
    "serve",
    "",
    "Take pushes from agents, and answer queries",
    "It prints its URL on stderr once it listens. SIGTERM or Ctrl-C stops it, after\n"
    "it has answered the work in hand. SIGHUP reloads the tokens and the certificate.\n\n"
    "With any token file, every route but /healthz needs its token or an admin's.\n\n"
    "Example:\n"
    "  heapfleet serve --data /var/lib/heapfleet",
    .options = HF_OPTIONS(OPTIONS, hf_bounds_options, hf_serve_access_options, hf_serve_cluster_options),
    .run = run,
};
