#include "symbols/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* For each address the child writes the number of frames, then function, file and line of each, all ended by NUL. */
enum { MAX_OUTPUT_BYTES = 256 << 20, READ_BYTES = 64 << 10, CHILD_MODULE_FD = STDIN_FILENO };

struct hf_symbol_worker {
    pid_t pid;
    int fd;
    GByteArray *output;
    size_t parsed_bytes;
};

static void limit_memory(uint64_t extra_bytes) {
    g_autofree char *status = NULL;
    const char *used = g_file_get_contents("/proc/self/status", &status, NULL, NULL) ? strstr(status, "VmData:") : NULL;
    const rlim_t limit = extra_bytes + (used ? strtoull(used + strlen("VmData:"), NULL, 10) << 10 : 0);
    setrlimit(RLIMIT_DATA, &(struct rlimit){limit, limit});
    /* If memory runs out all the same, the kernel should pick this process and not the service beside it. */
    g_file_set_contents_full("/proc/self/oom_score_adj", "1000", -1, G_FILE_SET_CONTENTS_NONE, 0, NULL);
}

void hf_worker_confine(hf_worker_limits limits) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    limit_memory(limits.memory_bytes);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    signal(SIGBUS, SIG_DFL);
    alarm(limits.seconds);
}

/* Leaves the module as standard input and the pipe as standard output, and none of the parent's locks and sockets. */
static FILE *keep_only(int module_fd, int pipe_fd) {
    const int moved_pipe_fd = fcntl(pipe_fd, F_DUPFD, STDERR_FILENO + 1);
    dup2(module_fd, CHILD_MODULE_FD);
    dup2(moved_pipe_fd, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    return fdopen(STDOUT_FILENO, "w");
}

static int look_up_all(FILE *out, hf_symbols_source source, const uint64_t *return_addresses, size_t count) {
    source.fd = CHILD_MODULE_FD;
    hf_symbols *symbols;
    if (!out || hf_symbols_open(&symbols, &source, NULL)) return EXIT_FAILURE;
    for (size_t i = 0; i < count; i++) {
        hf_source_frame frames[HF_MAX_INLINE_DEPTH];
        const size_t depth = hf_symbols_lookup(symbols, return_addresses[i], frames);
        fprintf(out, "%zu%c", depth, '\0');
        for (size_t j = 0; j < depth; j++)
            fprintf(out, "%s%c%s%c%u%c", frames[j].function, '\0', frames[j].file, '\0', frames[j].line, '\0');
    }
    return fflush(out) ? EXIT_FAILURE : EXIT_SUCCESS;
}

hf_status hf_symbol_worker_start(hf_symbol_worker **out, const hf_symbols_source *source,
                                 const uint64_t *return_addresses, size_t count, hf_worker_limits limits,
                                 hf_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return hf_fail(error, HF_ERR_IO, "cannot make a pipe: %s", strerror(errno));
    const pid_t pid = fork();
    if (pid == 0) {
        FILE *pipe = keep_only(source->fd, ends[1]);
        hf_worker_confine(limits);
        _exit(look_up_all(pipe, *source, return_addresses, count));
    }
    const int fork_errno = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return hf_fail(error, HF_ERR_IO, "cannot start a process: %s", strerror(fork_errno));
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *out = g_new(hf_symbol_worker, 1);
    **out = (hf_symbol_worker){.pid = pid, .fd = ends[0], .output = g_byte_array_new()};
    return HF_OK;
}

int hf_symbol_worker_fd(const hf_symbol_worker *worker) { return worker->fd; }

bool hf_symbol_worker_collect(hf_symbol_worker *worker) {
    uint8_t buffer[READ_BYTES];
    while (worker->output->len < MAX_OUTPUT_BYTES) {
        const ssize_t got = read(worker->fd, buffer, sizeof buffer);
        if (got <= 0) return got == 0 || (errno != EAGAIN && errno != EINTR);
        g_byte_array_append(worker->output, buffer, (guint)got);
    }
    return true;
}

/* NULL at the end. The child's text is checked, since a damaged file may have corrupted its memory. */
static const char *next_field(hf_symbol_worker *worker) {
    const size_t left_bytes = worker->output->len - worker->parsed_bytes;
    if (!left_bytes) return NULL;
    const char *field = (const char *)worker->output->data + worker->parsed_bytes;
    const size_t length = strnlen(field, left_bytes);
    if (length == left_bytes || length > HF_MAX_SYMBOL_BYTES || !g_utf8_validate(field, -1, NULL)) return NULL;
    worker->parsed_bytes += length + 1;
    return field;
}

bool hf_symbol_worker_next(hf_symbol_worker *worker, hf_source_frame frames[HF_MAX_INLINE_DEPTH], size_t *count) {
    const char *depth_text = next_field(worker);
    guint64 depth;
    if (!depth_text || !g_ascii_string_to_unsigned(depth_text, 10, 0, HF_MAX_INLINE_DEPTH, &depth, NULL)) return false;
    for (size_t i = 0; i < depth; i++) {
        const char *function = next_field(worker);
        const char *file = next_field(worker);
        const char *line = next_field(worker);
        if (!function || !file || !line) return false;
        frames[i] = (hf_source_frame){function, file, (uint32_t)strtoul(line, NULL, 10)};
    }
    *count = depth;
    return true;
}

void hf_symbol_worker_free(hf_symbol_worker *worker) {
    kill(worker->pid, SIGKILL);
    waitpid(worker->pid, NULL, 0);
    close(worker->fd);
    g_byte_array_unref(worker->output);
    g_free(worker);
}
