#include "probe/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

#define DEFAULT_SAMPLE_BYTES (UINT64_C(512) << 10)
#define MAX_SAMPLE_BYTES (UINT64_C(1) << 40)
#define DEFAULT_PUSH_INTERVAL_NS (10 * HF_NS_PER_S)
#define MIN_PUSH_INTERVAL_NS (100 * HF_NS_PER_MS)
#define MAX_PUSH_INTERVAL_NS (24 * HF_NS_PER_S * 3600)

hf_probe_settings hf_settings;

const char *hf_setting(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

hf_status hf_setting_path(char out[HF_SPOOL_PATH_BYTES], const char *name, hf_error *error) {
    const char *path = hf_setting(name);
    *out = '\0';
    if (!path) return HF_OK;
    const long start = *path == '/' ? 0 : syscall(SYS_getcwd, out, HF_SPOOL_PATH_BYTES);
    if (start < 0 || (size_t)start + strlen(path) >= HF_SPOOL_PATH_BYTES)
        return hf_fail(error, HF_ERR_MALFORMED, "%s has no absolute path of up to %d bytes", name,
                       HF_SPOOL_PATH_BYTES - 1);
    if (start) out[start - 1] = '/';
    memcpy(out + start, path, strlen(path) + 1);
    return HF_OK;
}

static const char *const YES[] = {"1", "true", "yes", "on", NULL}, *const NO[] = {"0", "false", "no", "off", NULL};

static bool is_one_of(const char *text, const char *const *words) {
    for (; *words; words++)
        if (strcasecmp(text, *words) == 0) return true;
    return false;
}

static hf_status load_enabled(bool *out, hf_error *error) {
    const char *text = hf_setting("HEAPFLEET_ENABLED");
    *out = !text || is_one_of(text, YES);
    if (*out || is_one_of(text, NO)) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "HEAPFLEET_ENABLED is \"%.80s\", not 0 or 1", text);
}

static hf_status load_statistics(hf_statistics_level *out, hf_error *error) {
    const char *text = hf_setting("HEAPFLEET_ALLOCATOR_STATS");
    if (!text || is_one_of(text, YES))
        *out = HF_STATISTICS_ON;
    else if (strcasecmp(text, "walk") == 0)
        *out = HF_STATISTICS_WALK;
    else if (!is_one_of(text, NO))
        return hf_fail(error, HF_ERR_MALFORMED, "HEAPFLEET_ALLOCATOR_STATS is \"%.80s\", not off, on or walk", text);
    return HF_OK;
}

static hf_status load_rates(hf_ledger_description *description, hf_error *error) {
    uint64_t sample_bytes = DEFAULT_SAMPLE_BYTES;
    const char *text = hf_setting("HEAPFLEET_SAMPLE_BYTES");
    /* "0.5" would round to exact mode, though whoever writes it means a chance or megabytes. */
    const bool is_fraction = text && strchr(text, '.') && !strpbrk(text, "kKmMgGtT");
    if (text &&
        (is_fraction || hf_parse_bytes(&sample_bytes, text) || !sample_bytes || sample_bytes > MAX_SAMPLE_BYTES))
        return hf_fail(error, HF_ERR_MALFORMED,
                       "HEAPFLEET_SAMPLE_BYTES is \"%.80s\", not a size from 1 to 1TiB such as 512KiB", text);
    int64_t interval_ns = DEFAULT_PUSH_INTERVAL_NS;
    text = hf_setting("HEAPFLEET_PUSH_INTERVAL");
    if (text && (hf_parse_duration(&interval_ns, text) || interval_ns < MIN_PUSH_INTERVAL_NS ||
                 interval_ns > MAX_PUSH_INTERVAL_NS))
        return hf_fail(error, HF_ERR_MALFORMED,
                       "HEAPFLEET_PUSH_INTERVAL is \"%.80s\", not a duration from 100ms to 24h such as 10s", text);
    description->sample_bytes = sample_bytes;
    description->push_interval_ns = (uint64_t)interval_ns;
    return HF_OK;
}

static bool is_port(const char *text, const char *end) {
    const size_t digits = strspn(text, "0123456789");
    return text + digits == end && (digits < 5 || (digits == 5 && strncmp(text, "65535", 5) <= 0));
}

/* Whether a URL goes on from its scheme with [user@]host[:port], where the host may be in brackets. */
static bool has_authority(const char *text) {
    const char *end = text + strcspn(text, "/"), *at = memrchr(text, '@', (size_t)(end - text));
    const char *host = at ? at + 1 : text, *after = host + strcspn(host, *host == '[' ? "]/" : ":/");
    if (after == host || (*host == '[' && *after++ != ']')) return false;
    return after == end || (*after == ':' && is_port(after + 1, end));
}

/* The uplink takes a bare host and port too. The value is not shown, as a URL may hold a password. */
static hf_status check_server(const char *server, hf_error *error) {
    const size_t scheme = strncasecmp(server, "http://", 7) == 0 ? 7 : strncasecmp(server, "https://", 8) == 0 ? 8 : 0;
    const char *rest = server + scheme;
    if (has_authority(rest) && !strstr(rest, "://") && !strpbrk(rest, "?# \t\r\n")) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "HEAPFLEET_SERVER is not a URL such as http://127.0.0.1:7470");
}

static bool is_local_run(void) {
    const char *uplink = hf_setting("HEAPFLEET_UPLINK");
    return hf_setting("HEAPFLEET_RUN_PID") && hf_setting("HEAPFLEET_SPOOL") && uplink && !strcmp(uplink, "external");
}

static bool is_eager(void) {
    const char *preload = hf_setting("LD_PRELOAD"), *run_pid = hf_setting("HEAPFLEET_RUN_PID");
    return !preload || !strstr(preload, "libheapfleet") || (run_pid && strtol(run_pid, NULL, 10) == getppid());
}

hf_status hf_settings_load(hf_error *error) {
    const char *server = hf_setting("HEAPFLEET_SERVER");
    if (!server && !is_local_run()) return HF_OK;
    bool enabled;
    hf_status status = load_enabled(&enabled, error);
    if (status || !enabled) return status;
    if (server) status = check_server(server, error);
    if (!status) status = load_rates(&hf_settings.description, error);
    if (!status) status = load_statistics(&hf_settings.statistics, error);
    if (!status) status = hf_settings_load_names(error);
    if (!status) status = hf_setting_path(hf_settings.spool, "HEAPFLEET_SPOOL", error);
    if (!status) status = hf_settings_load_uplink(error);
    hf_settings.is_eager = is_eager();
    hf_settings.is_on = status == HF_OK;
    return status;
}
