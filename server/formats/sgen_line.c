/*  GC_MINOR: pause 1.20ms, bridge 0.00ms promoted 12K major 340K los 0K
 *  GC_MAJOR: (user request) pause 2.17ms, total 2.47ms, bridge 28.77 major 100K/200K los 0K/16K
 *  GC_MAJOR: (user request) time 4.91ms, stw 4.92ms los size: 13360K in use: 12544K
 *  GC_MAJOR_SWEEP: major size: 32272K in use: 31408K */
#include "formats/sgen_line.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"

static const double MAX_MS = 86400e3, MAX_KIB = 0x1p34;

/* After the first fault, nothing matches. */
typedef struct {
    const char *at;
    const char *expected;
} scanner;

static bool take(scanner *s, const char *word) {
    if (s->expected) return false;
    s->at += strspn(s->at, " \t,\xc2\xa0"); /* With the no-break space of a log that went through a web page. */
    if (g_ascii_strncasecmp(s->at, word, strlen(word)) != 0) return false;
    s->at += strlen(word);
    return true;
}

static void require(scanner *s, bool holds, const char *expected) {
    if (!holds && !s->expected) s->expected = expected;
}

static double take_digits(scanner *s, const char *expected) {
    double value = 0;
    require(s, g_ascii_isdigit(*s->at), expected);
    for (; !s->expected && g_ascii_isdigit(*s->at); s->at++) value = value * 10 + (*s->at - '0');
    return value;
}

/* Mono prints two decimals, after its locale's mark. Some versions leave the unit off the bridge's time. */
static uint64_t take_time_ns(scanner *s, bool needs_unit) {
    static const char EXPECTED[] = "a time such as 1.20ms, of at most a day";
    take(s, "");
    double ms = take_digits(s, EXPECTED);
    if (*s->at == '.' || (*s->at == ',' && strspn(s->at + 1, "0123456789") == 2)) {
        const char *decimals = ++s->at;
        const double digits = take_digits(s, EXPECTED);
        ms += digits / pow(10, (double)(s->at - decimals));
    }
    require(s, ms <= MAX_MS && (take(s, "ms") || !needs_unit), EXPECTED);
    return s->expected ? 0 : (uint64_t)llround(ms * HF_NS_PER_MS);
}

static uint64_t take_bytes(scanner *s, double ceiling_kib) {
    static const char EXPECTED[] = "a size such as 340K, of at most 16 TiB";
    take(s, "");
    const double kib = fmin(take_digits(s, EXPECTED), ceiling_kib);
    require(s, kib <= MAX_KIB && take(s, "K"), EXPECTED);
    return s->expected ? 0 : (uint64_t)kib << 10;
}

/* "size: 20K in use: 10K", "10K", or "10K/20K", which is after/before. */
static void take_space(scanner *s, uint64_t *before_bytes, uint64_t *after_bytes, bool is_pair) {
    if (!take(s, "size:")) {
        *after_bytes = take_bytes(s, INFINITY);
        if (take(s, "/"))
            *before_bytes = take_bytes(s, INFINITY);
        else
            require(s, !is_pair, "two sizes, as in 100K/200K");
        return;
    }
    const uint64_t size_bytes = take_bytes(s, INFINITY);
    require(s, take(s, "in") && take(s, "use:"), "`in use:`");
    /* A concurrent sweep can count more in use than there is. */
    *after_bytes = take_bytes(s, (double)(size_bytes >> 10));
    if (take(s, "empty") && take(s, "reserved:")) take_bytes(s, INFINITY);
}

static void take_reason(scanner *s, hf_gc_record *record) {
    if (!take(s, "(")) return;
    if (take(s, "minor") && take(s, "overflow") && !record->overflow) record->overflow = HF_GC_OVERFLOWED;
    s->at += strcspn(s->at, "):");
    require(s, *s->at == ')', "`)`");
    s->at += strspn(s->at, ")");
}

static void take_collection(scanner *s, hf_gc_record *record) {
    uint64_t *sizes = record->sizes_bytes;
    const bool is_major = record->kind == HF_RECORD_MAJOR;
    take_reason(s, record);
    require(s, take(s, "pause") || take(s, "time"), "`pause` or `time`");
    record->work_ns = take_time_ns(s, true);
    if (take(s, "total") || take(s, "stw")) record->stop_ns = take_time_ns(s, true);
    if (take(s, "bridge")) record->bridge_ns = take_time_ns(s, false);
    if (!is_major) {
        require(s, take(s, "promoted"), "`promoted`");
        /* Older versions print the major heap's growth, which a sweep can make negative. */
        const bool shrank = take(s, "-");
        const uint64_t bytes = take_bytes(s, INFINITY);
        if (!shrank) record->promoted_bytes = bytes;
    }
    if (take(s, "major"))
        take_space(s, &sizes[HF_GC_MAJOR_BEFORE], &sizes[HF_GC_MAJOR_AFTER], is_major);
    else
        require(s, is_major, "`major`");
    require(s, take(s, "los"), "`los`");
    take_space(s, &sizes[HF_GC_LARGE_BEFORE], &sizes[HF_GC_LARGE_AFTER], is_major);
}

static void take_sweep(scanner *s, hf_gc_record *record) {
    uint64_t earlier_bytes; /* Unlike a collection's, this second size is not the heap's just before it. */
    require(s, take(s, "major"), "`major`");
    take_space(s, &earlier_bytes, &record->sizes_bytes[HF_GC_MAJOR_AFTER], true);
}

static bool take_heading(scanner *s, hf_gc_record *record) {
    static const struct {
        const char *text;
        hf_gc_record_kind kind;
        hf_gc_overflow overflow;
        bool is_concurrent;
    } HEADINGS[] = {{"GC_MINOR:", HF_RECORD_MINOR, HF_GC_ORDINARY, false},
                    {"GC_MAJOR:", HF_RECORD_MAJOR, HF_GC_ORDINARY, false},
                    {"GC_MAJOR_SWEEP:", HF_RECORD_SWEEP, HF_GC_ORDINARY, false},
                    {"GC_MAJOR_CONCURRENT_FINISH:", HF_RECORD_MAJOR, HF_GC_ORDINARY, true},
                    {"GC_MINOR_OVERFLOW:", HF_RECORD_MINOR, HF_GC_OF_OVERFLOW, false},
                    {"GC_MAJOR_OVERFLOW:", HF_RECORD_MAJOR, HF_GC_OF_OVERFLOW, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(HEADINGS); i++) {
        if (!take(s, HEADINGS[i].text)) continue;
        *record = hf_gc_record_of(HEADINGS[i].kind, HEADINGS[i].overflow);
        record->is_concurrent = HEADINGS[i].is_concurrent;
        return true;
    }
    return false;
}

/* GC_MAJOR_CONCURRENT_START is passed over: it has no figures, and its pause is on the minor line before it. */
hf_status hf_sgen_next_record(hf_gc_record *out, const char **rest, hf_error *error) {
    for (const char *start = *rest; (start = strcasestr(start, "GC_M")); start++) {
        scanner s = {.at = start};
        hf_gc_record record;
        if (!take_heading(&s, &record)) continue;
        const int heading_length = (int)(s.at - start) - 1;
        (record.kind == HF_RECORD_SWEEP ? take_sweep : take_collection)(&s, &record);
        *rest = s.expected ? start + heading_length : s.at;
        if (s.expected && !*s.at)
            return hf_fail(error, HF_ERR_MALFORMED, "%.*s is cut short; expected %s", heading_length, start,
                           s.expected);
        if (s.expected)
            return hf_fail(error, HF_ERR_MALFORMED, "%.*s has \"%.20s\"; expected %s", heading_length, start, s.at,
                           s.expected);
        *out = record;
        return HF_OK;
    }
    return HF_ERR_NOT_FOUND;
}
