/* An uplink removes a ledger only once the server has all of it, so the spool itself shows what has arrived. */
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/run.h"
#include "ledger/reader.h"
#include "ledger/spool.h"
#include "uplink/log.h"

static const struct timespec POLL_EVERY = {.tv_nsec = 2 * HF_NS_PER_MS};

struct hf_run_delivery {
    hf_spool *spool;
    int watch_fd; /* Sees even a ledger that is gone again before the command ends. */
    bool is_watching;
    int64_t start_unix_ns;
};

hf_status hf_run_delivery_new(hf_run_delivery **out, const char *spool_directory, hf_error *error) {
    hf_spool *spool;
    const hf_status status = hf_spool_new(&spool, spool_directory, error);
    if (status) return status;
    hf_run_delivery *delivery = *out = g_new(hf_run_delivery, 1);
    *delivery = (hf_run_delivery){spool, inotify_init1(IN_NONBLOCK | IN_CLOEXEC), .start_unix_ns = hf_clock_unix_ns()};
    delivery->is_watching = inotify_add_watch(delivery->watch_fd, spool_directory, IN_MOVED_TO | IN_ONESHOT) >= 0;
    return HF_OK;
}

void hf_run_delivery_free(hf_run_delivery *delivery) {
    if (delivery->watch_fd >= 0) close(delivery->watch_fd);
    hf_spool_free(delivery->spool);
    g_free(delivery);
}

/* A ledger's lock can outlast its host by a moment, while another process is reading that host's memory figures. */
static bool is_running(hf_ledger_reader *reader) {
    const pid_t pid = (pid_t)hf_ledger_local_pid(reader);
    return hf_ledger_is_alive(reader) && (!pid || getpgid(pid) >= 0);
}

/* The paths of the ledgers that were made since the start and whose hosts have ended. */
static GPtrArray *list_ended(hf_run_ledgers *ledgers, hf_run_delivery *delivery) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) entries = NULL;
    if (hf_spool_scan(&entries, delivery->spool, NULL)) return paths;
    for (guint i = 0; i < entries->len; i++) {
        const char *path = g_array_index(entries, hf_spool_entry, i).path;
        hf_ledger_reader *reader;
        if (hf_ledger_reader_new(&reader, path, NULL)) continue;
        if (hf_ledger_peek_identity(reader)->start_unix_ns >= delivery->start_unix_ns) {
            if (is_running(reader))
                ledgers->running++;
            else
                g_ptr_array_add(paths, g_strdup(path));
        }
        hf_ledger_reader_free(reader);
    }
    return paths;
}

static bool is_interrupted(const hf_run_signals *signals) {
    const int received = sigtimedwait(&signals->handled, NULL, &POLL_EVERY);
    return received == SIGINT || received == SIGQUIT || received == SIGTERM;
}

hf_run_ledgers hf_run_delivery_wait(hf_run_delivery *delivery, int limit_s, const hf_run_signals *signals) {
    const int64_t limit_ns = hf_clock_mono_ns() + limit_s * HF_NS_PER_S;
    char event[sizeof(struct inotify_event) + NAME_MAX + 1];
    hf_run_ledgers ledgers = {.any = !delivery->is_watching || read(delivery->watch_fd, event, sizeof event) > 0};
    g_autoptr(GPtrArray) paths = list_ended(&ledgers, delivery);
    do {
        while (paths->len && access(paths->pdata[paths->len - 1], F_OK) != 0)
            g_ptr_array_remove_index(paths, paths->len - 1);
    } while (paths->len && hf_clock_mono_ns() < limit_ns && !is_interrupted(signals));
    ledgers.all_delivered = !paths->len;
    return ledgers;
}

char *hf_run_delivery_last_words(const hf_run_delivery *delivery) {
    g_autofree char *path = hf_spool_path(delivery->spool, HF_UPLINK_LOG_NAME, "");
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL)) return NULL;
    const char *last = g_strrstr(g_strchomp(text), HF_LOG_PREFIX);
    return last ? g_strdup(last + strlen(HF_LOG_PREFIX)) : NULL;
}
