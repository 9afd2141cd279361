#include "cli/run.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "endpoint/endpoint.h"
#include "ledger/spool_dir.h"

/* A private server cannot be down, so all that takes time there is reading debug information. */
enum { SERVER_WAIT_S = 10, PRIVATE_WAIT_S = 120 };

typedef struct {
    const hf_arguments *arguments;
    GStrv environment; /* The command's. */
    hf_run_signals signals;
} launch;

static void set(launch *self, const char *name, const char *value) {
    self->environment =
        value ? g_environ_setenv(self->environment, name, value, TRUE) : g_environ_unsetenv(self->environment, name);
}

static char *installed_path(const char *relative) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(program ? program : "");
    return g_canonicalize_filename(relative, program ? directory : NULL);
}

static hf_status set_agent(launch *self, hf_error *error) {
    g_autofree char *probe = installed_path("../lib/libheapfleet.so");
    if (access(probe, R_OK) != 0)
        return hf_fail(error, HF_ERR_NOT_FOUND, "cannot read the agent %s: %s", probe, g_strerror(errno));
    g_autofree char *path = NULL;
    const hf_status status = hf_run_preload_path(&path, probe, error);
    if (status) return status;
    g_autofree char *preload = g_strjoin(":", path, hf_setting("LD_PRELOAD"), NULL);
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    const char *service = hf_argument(self->arguments, "service"), *version = hf_argument(self->arguments, "version");
    set(self, "LD_PRELOAD", preload);
    set(self, "HEAPFLEET_RUN_PID", pid);
    if (service) set(self, "HEAPFLEET_SERVICE", service);
    if (version) set(self, "HEAPFLEET_VERSION", version);
    if (hf_argument(self->arguments, "exact")) set(self, "HEAPFLEET_SAMPLE_BYTES", "1");
    return HF_OK;
}

/* True if the command ran and left a profile. */
static bool run_and_wait(int *out_status, hf_run_ledgers *out_ledgers, launch *self, hf_run_delivery *delivery,
                         int limit_s) {
    char **argv = self->arguments->operands;
    if (!hf_run_child(out_status, argv, self->environment, &self->signals)) return false;
    signal(SIGPIPE, SIG_IGN);
    *out_ledgers = hf_run_delivery_wait(delivery, limit_s, &self->signals);
    if (!out_ledgers->any)
        hf_say("warning: %s left no profile: it is static or set-user-id, or the agent was off", argv[0]);
    return out_ledgers->any;
}

/* The command starts or finds an uplink as any profiled process does, so one goes on trying if the server is away. */
static hf_status run_with_server(int *out_status, launch *self, const char *url, hf_error *error) {
    hf_endpoint endpoint;
    hf_status status = hf_endpoint_init(&endpoint, url, error);
    if (status) return status;
    set(self, "HEAPFLEET_SERVER", url);
    char usual_spool[HF_SPOOL_PATH_BYTES];
    hf_spool_default_path(usual_spool,
                          hf_spool_destination(url, hf_setting("HEAPFLEET_TOKEN"), hf_setting("HEAPFLEET_TOKEN_FILE")));
    const char *spool = hf_setting("HEAPFLEET_SPOOL") ? hf_setting("HEAPFLEET_SPOOL") : usual_spool;
    g_autoptr(hf_run_delivery) delivery = NULL;
    status = hf_run_delivery_new(&delivery, spool, error);
    hf_run_ledgers ledgers;
    if (!status && run_and_wait(out_status, &ledgers, self, delivery, SERVER_WAIT_S) && !ledgers.all_delivered) {
        g_autofree char *cause = hf_run_delivery_last_words(delivery);
        hf_say("warning: %s does not have this run's data yet; it waits in %s", endpoint.shown_url, spool);
        if (cause) hf_say("the uplink's log ends: %s", cause);
    }
    hf_endpoint_fini(&endpoint);
    return status;
}

/* Ctrl-C is for the command: the uplink has yet to deliver its last state. */
static void detach_from_terminal(void *unused) {
    (void)unused;
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static hf_status start_uplink(GPid *out, const char *spool, const char *url, hf_error *error) {
    g_autofree char *program = installed_path("heapfleet-uplink");
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "HEAPFLEET_SERVER", url, TRUE);
    environment = g_environ_unsetenv(g_environ_unsetenv(environment, "HEAPFLEET_TOKEN"), "HEAPFLEET_TOKEN_FILE");
    g_autoptr(GError) failure = NULL;
    if (g_spawn_async(NULL, (char *[]){program, "--spool", (char *)spool, NULL}, environment,
                      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, detach_from_terminal, NULL, out,
                      &failure))
        return HF_OK;
    return hf_fail(error, HF_ERR_IO, "%s", failure->message);
}

static hf_status run_in_scratch(int *out_status, launch *self, const char *scratch, hf_error *error) {
    const char *data = hf_argument(self->arguments, "data");
    g_autofree char *scratch_data = g_build_filename(scratch, "data", NULL);
    g_autofree char *spool = g_build_filename(scratch, "spool", NULL);
    g_autoptr(hf_client) client = NULL;
    g_autoptr(hf_run_delivery) delivery = NULL;
    GPid uplink;
    hf_status status = hf_client_open_private(&client, data ? data : scratch_data, error);
    if (!status) status = hf_run_delivery_new(&delivery, spool, error);
    if (!status) status = start_uplink(&uplink, spool, hf_client_url(client), error);
    if (status) return status;
    set(self, "HEAPFLEET_SERVER", NULL);
    set(self, "HEAPFLEET_SPOOL", spool);
    set(self, "HEAPFLEET_UPLINK", "external");
    const int64_t start_unix_ms = hf_clock_unix_ms();
    hf_run_ledgers ledgers;
    const bool has_profile = run_and_wait(out_status, &ledgers, self, delivery, PRIVATE_WAIT_S);
    kill(uplink, SIGTERM);
    waitpid(uplink, NULL, 0);
    if (!has_profile) return HF_OK;
    hf_run_print_summary(client, start_unix_ms);
    if (!ledgers.all_delivered) hf_say("warning: some of this run's data may be missing");
    if (ledgers.running)
        hf_say("warning: processes that are still running (%zu) count only up to now", ledgers.running);
    return HF_OK;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk) {
    (void)file, (void)kind, (void)walk;
    remove(path);
    return 0;
}

/* A private server, uplink and spool, which all end with the command. */
static hf_status run_alone(int *out_status, launch *self, hf_error *error) {
    const char *parent = hf_setting("HEAPFLEET_SPOOL");
    if (parent) g_mkdir_with_parents(parent, 0700);
    if (!parent) parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : g_get_tmp_dir();
    g_autofree char *scratch = g_build_filename(parent, "heapfleet-run-XXXXXX", NULL);
    if (!g_mkdtemp(scratch))
        return hf_fail(error, HF_ERR_IO, "cannot make a directory in %s: %s", parent, g_strerror(errno));
    const hf_status status = run_in_scratch(out_status, self, scratch, error);
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}

/* The command may change its directory, and the default spool's name depends on how the token's file is spelled. */
static void make_paths_absolute(void) {
    static const char *const NAMES[] = {"HEAPFLEET_SPOOL", "HEAPFLEET_TOKEN_FILE", "HEAPFLEET_CA_FILE", NULL};
    g_autofree char *here = g_get_current_dir();
    for (const char *const *name = NAMES; *name; name++) {
        const char *path = hf_setting(*name);
        if (!path || g_path_is_absolute(path)) continue;
        g_autofree char *absolute = g_build_filename(here, path, NULL);
        g_setenv(*name, absolute, TRUE);
    }
}

static int run(const hf_arguments *arguments) {
    const char *url = hf_argument(arguments, "server"), *data = hf_argument(arguments, "data");
    if (url && data) return hf_refuse("give either --server or --data, not both");
    hf_client_export_options(arguments);
    make_paths_absolute();
    if (!url && !data) url = hf_setting("HEAPFLEET_SERVER");
    launch self = {arguments, g_get_environ(), hf_run_block_signals()};
    int exit_status = HF_RUN_FAILED;
    hf_error error;
    hf_status status = set_agent(&self, &error);
    if (!status)
        status = url ? run_with_server(&exit_status, &self, url, &error) : run_alone(&exit_status, &self, &error);
    if (status) hf_say("%s", error.message);
    g_strfreev(self.environment);
    return exit_status;
}

static const hf_option OPTIONS[] = {{"service", "NAME", .help = "The service's name (default: each executable's)"},
                                    {"version", "VERSION", .help = "Its release (default: each executable's build id)"},
                                    {"exact", .help = "Record every allocation, not a sample"},
                                    {0}};

const hf_command hf_command_run = {
    "run",
    "[--] COMMAND [ARGUMENT...]",
    "Profile a command, and the processes that it starts",
    "With a server, it waits up to 10 s after COMMAND for the server to have the\n"
    "data, and warns if it has not. With --data, or with no server set, it prints a\n"
    "summary on stderr. Signals are passed on to COMMAND.\n\n"
    "The exit status is COMMAND's, or 128 plus the signal that killed it; 125 if the\n"
    "profiler cannot be set up, 126 if COMMAND cannot be run, 127 if it is not found.\n\n"
    "Examples:\n"
    "  heapfleet run -- sqlite3 app.db .dump\n"
    "  heapfleet run --data ci --exact --service app --version base -- old/app\n"
    "  heapfleet run --data ci --exact --service app --version head -- new/app\n"
    "  heapfleet compare --data ci 'app{version=\"base\"}' 'app{version=\"head\"}'",
    .options = HF_OPTIONS(OPTIONS, hf_client_options),
    .min_operands = 1,
    .max_operands = HF_ANY_OPERANDS,
    .options_come_first = true,
    .run = run,
};
