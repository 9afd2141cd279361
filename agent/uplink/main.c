#include <getopt.h>
#include <glib.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "endpoint/endpoint.h"
#include "uplink/log.h"
#include "uplink/uplink.h"

enum { EXIT_USAGE = 2 };

static const char HELP[] =
    "Usage: heapfleet-uplink --spool DIR [--auto]\n"
    "\n"
    "Reads the ledgers that profiled processes keep in DIR, names their functions, and pushes them to a server.\n"
    "The agent starts one by itself unless HEAPFLEET_UPLINK is `external`.\n"
    "\n"
    "Options:\n"
    "  --spool DIR  The processes' HEAPFLEET_SPOOL (default: $HEAPFLEET_SPOOL)\n"
    "  --auto       Log to DIR/" HF_UPLINK_LOG_NAME ", and exit when no process is left; the agent passes this\n"
    "  --help       Print this help\n"
    "  --version    Print the version\n"
    "\n"
    "Environment:\n"
    "  HEAPFLEET_SERVER                       The server's URL\n"
    "  HEAPFLEET_TOKEN, HEAPFLEET_TOKEN_FILE  A bearer token, or a file that holds one\n"
    "  HEAPFLEET_CA_FILE                      Certificates to trust for https, in place of the system's\n"
    "  HEAPFLEET_DEBUG                        1 logs the snapshots that processes take and cull\n"
    "\n"
    "On SIGTERM or SIGINT it delivers what it can within 5 s. The rest stays in DIR for the next uplink.\n";

static _Noreturn void refuse(const char *problem) {
    if (problem) fprintf(stderr, "heapfleet-uplink: %s\n", problem);
    fputs("Try `heapfleet-uplink --help`.\n", stderr);
    exit(EXIT_USAGE);
}

static _Noreturn void answer(const char *text) { exit(fputs(text, stdout) < 0 || fflush(stdout)); }

static hf_uplink_options parse(int argc, char **argv) {
    static const struct option OPTIONS[] = {{"spool", required_argument, NULL, 's'},
                                            {"auto", no_argument, NULL, 'a'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    hf_uplink_options options = {hf_setting("HEAPFLEET_SPOOL"), .server_url = hf_setting("HEAPFLEET_SERVER")};
    for (int option; (option = getopt_long(argc, argv, "h", OPTIONS, NULL)) != -1;) {
        if (option == 's') options.spool_directory = optarg;
        if (option == 'a') options.is_automatic = true;
        if (option == 'h') answer(HELP);
        if (option == 'v') answer("heapfleet-uplink " HF_VERSION "\n");
        if (option == '?') refuse(NULL);
    }
    if (optind < argc) refuse("it takes no arguments but its options");
    if (!options.spool_directory || !*options.spool_directory) refuse("give --spool DIR");
    if (!options.server_url) refuse("set HEAPFLEET_SERVER to the server's URL");
    return options;
}

/* A probe's host may have left any signal ignored or blocked, and few descriptors allowed. */
static int prepare_process(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigprocmask(SIG_SETMASK, &stopping, NULL);
    return signalfd(-1, &stopping, SFD_CLOEXEC);
}

/* With its host's real-time priority, seconds of reading debug information would keep that host off its core. */
static void give_up_priority(void) {
    const int policy = sched_getscheduler(0);
    if (policy == SCHED_FIFO || policy == SCHED_RR) sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    if (getpriority(PRIO_PROCESS, 0) < 0) setpriority(PRIO_PROCESS, 0, 0);
}

/* One step's memory serves the next without being faulted in again. The loop gives it back when it falls idle. */
static void keep_freed_memory(void) {
    enum { KEPT_BYTES = 32 << 20 };
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
}

int main(int argc, char **argv) {
    hf_uplink_options options = parse(argc, argv);
    if (options.is_automatic) give_up_priority();
    keep_freed_memory();
    options.stop_fd = prepare_process();
    hf_error error;
    const hf_status status = hf_uplink_run(&options, &error);
    if (!status || (status == HF_ERR_FULL && options.is_automatic)) return EXIT_SUCCESS;
    hf_log("%s", error.message);
    return EXIT_FAILURE;
}
