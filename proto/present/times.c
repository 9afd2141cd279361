#include "present/times.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"

/* The year 5138. A larger number is most likely in milliseconds. */
static const double MAX_UNIX_S = 1e11;

static bool parse_relative(int64_t *out_ms, const char *offset, int64_t now_ms) {
    int64_t offset_ns = 0;
    if (*offset && (!strchr("+-", *offset) || hf_parse_duration(&offset_ns, offset + 1))) return false;
    *out_ms = now_ms + (*offset == '-' ? -offset_ns : offset_ns) / HF_NS_PER_MS;
    return true;
}

static bool parse_rfc3339(int64_t *out_ms, const char *text) {
    /* A `+` that was not escaped in a URL arrives as a space. */
    g_autofree char *strict = g_strdelimit(g_ascii_strup(text, -1), " ", '+');
    if (strlen(strict) > 10 && strict[10] == '+') strict[10] = 'T';
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(strict, NULL);
    if (time) *out_ms = g_date_time_to_unix(time) * 1000 + (g_date_time_get_microsecond(time) + 500) / 1000;
    return time;
}

hf_status hf_time_parse(int64_t *out_ms, const char *text, int64_t now_ms, hf_error *error) {
    char *end;
    const double unix_s = g_ascii_strtod(text, &end);
    int64_t time_ms;
    if (g_ascii_isdigit(*text) && !*end) {
        if (unix_s > MAX_UNIX_S)
            return hf_fail(error, HF_ERR_MALFORMED, "\"%.64s\" is too large for Unix seconds; is it in milliseconds?",
                           text);
        time_ms = llround(unix_s * 1000);
    } else if (g_ascii_strncasecmp(text, "now", 3) ? !parse_rfc3339(&time_ms, text)
                                                   : !parse_relative(&time_ms, text + 3, now_ms)) {
        return hf_fail(error, HF_ERR_MALFORMED,
                       "\"%.64s\" is not a time such as now, now-1h, 1767225600 or 2026-01-01T00:00:00Z", text);
    }
    *out_ms = MAX(time_ms, 0);
    return HF_OK;
}
