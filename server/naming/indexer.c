#include "naming/indexer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "symbols/name_table.h"

enum { FILE_FD = STDIN_FILENO, TABLE_FD = STDOUT_FILENO, REPORT_FD = STDERR_FILENO + 1 };
enum { STOP_POLL_MS = 100, NICENESS = 10 };

/* Small enough for a pipe to carry in one piece. */
typedef struct {
    hf_status status;
    hf_error error;
    hf_indexed indexed;
} report;

static hf_status index_file(hf_indexed *out, const char *supplements, hf_worker_limits limits, hf_error *error) {
    hf_elf_summary summary;
    const hf_status status = hf_elf_inspect(&summary, FILE_FD, error);
    if (status) return status;
    /* libdw would take a section that it has no memory for as damaged. */
    if (!summary.why_no_lines && summary.unpacked_bytes > limits.memory_bytes)
        return hf_fail(error, HF_ERR_LIMIT, "it unpacks to %s, more than %s, the limit of `serve --symbols-memory`",
                       hf_format_bytes((double)summary.unpacked_bytes).text,
                       hf_format_bytes((double)limits.memory_bytes).text);
    hf_symbols_source source = {.fd = FILE_FD, .debug_dirs = (const char *[]){supplements, NULL}};
    if (summary.supplement.size_bytes) {
        g_auto(GStrv) found = hf_elf_companions(&source);
        if (!*found) {
            out->missing_supplement = summary.supplement;
            summary.detail = summary.detail_without_dwarf;
        }
    }
    out->build_id = summary.build_id;
    out->is_supplement = summary.is_supplement;
    out->detail = summary.detail;
    if (summary.why_no_lines) hf_error_set(&out->note, "%s", summary.why_no_lines);
    source.skip_dwarf = summary.detail != HF_DETAIL_LINES;
    return summary.is_supplement ? HF_OK : hf_name_table_write(TABLE_FD, &source, &summary, error);
}

int hf_indexer_main(int argc, char **argv) {
    if (argc != 3) return EXIT_FAILURE;
    const hf_worker_limits limits = {strtoull(argv[1], NULL, 10), (unsigned)strtoul(argv[2], NULL, 10)};
    hf_worker_confine(limits);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    report made = {0};
    made.status = index_file(&made.indexed, argv[0], limits, &made.error);
    return write(REPORT_FD, &made, sizeof made) == sizeof made ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Returns an errno. */
static int spawn(pid_t *out, const hf_indexer *indexer, int file_fd, int table_fd, int report_fd) {
    g_autofree char *memory = g_strdup_printf("%" PRIu64, indexer->limits.memory_bytes);
    g_autofree char *seconds = g_strdup_printf("%u", indexer->limits.seconds);
    char *argv[] = {"heapfleet", HF_INDEXER_ARGUMENT, (char *)indexer->supplements, memory, seconds, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, file_fd, FILE_FD);
    posix_spawn_file_actions_adddup2(&actions, table_fd, TABLE_FD);
    posix_spawn_file_actions_adddup2(&actions, report_fd, REPORT_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, REPORT_FD + 1);
    const int result = posix_spawn(out, "/proc/self/exe", &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

/* A damaged file may have corrupted the child's memory. */
static bool read_report(report *out, int fd) {
    if (read(fd, out, sizeof *out) != sizeof *out) return false;
    hf_indexed *indexed = &out->indexed;
    out->error.message[sizeof out->error.message - 1] = indexed->note.message[sizeof indexed->note.message - 1] = '\0';
    return out->status || (indexed->detail <= HF_DETAIL_LINES && indexed->build_id.size_bytes &&
                           indexed->build_id.size_bytes <= HF_MAX_BUILD_ID_BYTES &&
                           indexed->missing_supplement.size_bytes <= HF_MAX_BUILD_ID_BYTES);
}

static hf_status explain_end(const hf_indexer *indexer, int ending, hf_error *error) {
    const int signal = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    if (indexer->stopping) return hf_fail(error, HF_ERR_FULL, "the server is stopping");
    if (signal == SIGALRM)
        return hf_fail(error, HF_ERR_LIMIT, "reading it takes more than %u s, the limit of `serve --symbols-time`",
                       indexer->limits.seconds);
    return hf_fail(error, HF_ERR_LIMIT,
                   "it is damaged, or reading it takes more memory than the server has or than %s, the limit of "
                   "`serve --symbols-memory`",
                   hf_format_bytes((double)indexer->limits.memory_bytes).text);
}

hf_status hf_indexer_run(hf_indexed *out, const hf_indexer *indexer, int file_fd, int table_fd, hf_error *error) {
    int ends[2], ending = 0;
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) != 0) return hf_fail(error, HF_ERR_FULL, "cannot make a pipe: %s", g_strerror(errno));
    const int failure = spawn(&pid, indexer, file_fd, table_fd, ends[1]);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return hf_fail(error, HF_ERR_FULL, "cannot start a process: %s", g_strerror(failure));
    }
    while (poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, STOP_POLL_MS) <= 0)
        if (indexer->stopping) kill(pid, SIGKILL);
    report got;
    const bool has_report = read_report(&got, ends[0]);
    close(ends[0]);
    waitpid(pid, &ending, 0);
    if (!has_report || ending) return explain_end(indexer, ending, error);
    if (got.status) return hf_fail(error, got.status, "%s", got.error.message);
    *out = got.indexed;
    return HF_OK;
}
