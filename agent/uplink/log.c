#include "uplink/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "endpoint/endpoint.h"
#include "present/fields.h"
#include "present/text.h"

static char *log_path;

static struct {
    guint hash;
    int64_t quiet_until_ns;
} recent[61];

void hf_log_to(const char *path) {
    g_free(log_path);
    log_path = g_strdup(path);
}

bool hf_log_is_debugging(void) {
    const char *setting = hf_setting("HEAPFLEET_DEBUG");
    return setting && !g_str_equal(setting, "0");
}

static bool is_repeat(const char *message) {
    const guint hash = g_str_hash(message), slot = hash % G_N_ELEMENTS(recent);
    const int64_t now_ns = hf_clock_mono_ns();
    if (recent[slot].hash == hash && now_ns < recent[slot].quiet_until_ns) return true;
    recent[slot].hash = hash;
    recent[slot].quiet_until_ns = now_ns + HF_LOG_QUIET_S * HF_NS_PER_S;
    return false;
}

void hf_log(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (is_repeat(message)) return;
    const int fd = log_path ? open(log_path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600)
                            : STDERR_FILENO;
    if (fd < 0) return;
    g_autofree char *printable = hf_text_printable(message);
    dprintf(fd, "%s" HF_LOG_PREFIX "%s\n", hf_format_time((double)time(NULL)).text, printable);
    if (!log_path) return;
    if (lseek(fd, 0, SEEK_END) >= HF_LOG_MAX_BYTES) {
        g_autofree char *older = g_strconcat(log_path, ".1", NULL);
        rename(log_path, older);
    }
    close(fd);
}
