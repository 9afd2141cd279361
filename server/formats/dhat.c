/*  {"dhatFileVersion": 2, "mode": "heap", "tu": "instrs", "tg": 2165596, "te": 2219727,
 *   "pps": [{"tb": 256, "tbk": 1, "gb": 256, "gbk": 1, "eb": 0, "ebk": 0, "fs": [1, 2]}],
 *   "ftbl": ["[root]", "0x48417B4: malloc (in /a.so)", "0x1091CB: main (a.c:6)"]} */
#include "formats/dhat.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

#include "formats/frames.h"
#include "formats/sites.h"
#include "formats/snapshots.h"

enum { MAX_NESTING = 16, MAX_TOKEN_BYTES = 16 << 20, MAX_TABLE_BYTES = 256 << 20, NEWEST_VERSION = 2 };
static const uint64_t MAX_VALUE = UINT64_C(1) << 60;
static const char SIGNATURE[] = "\"dhatFileVersion\"";

// clang-format off
typedef enum {
    TOTAL_BYTES, TOTAL_BLOCKS, PEAK_BYTES, PEAK_BLOCKS, END_BYTES, END_BLOCKS, FRAMES, ACCESSES, /* Of a program point. */
    VERSION, PID, PEAK_TIME, END_TIME, MODE, UNIT, POINTS, FRAME_TABLE,                /* Of the file. */
    OTHER
} key;

/* The second name is that of version 1. */
static const char *const KEYS[OTHER][2] = {
    {"tb"}, {"tbk"}, {"gb"}, {"gbk"}, {"eb", "fb"}, {"ebk", "fbk"}, {"fs"}, {"acc"},
    {"dhatFileVersion"}, {"pid"}, {"tg", "mi"}, {"te", "ei"}, {"mode"}, {"tu"}, {"pps", "aps"}, {"ftbl"}};
// clang-format on

/* The frames' names come last, so the points wait for them. */
typedef struct {
    uint64_t values[FRAMES];
    uint64_t line;
    uint64_t
        accessed_bytes; /* The length of `acc`, which has a count for each byte where blocks are small and alike. */
    uint32_t first_frame, depth;
} point;

typedef struct {
    hf_reading *out;
    hf_error *error;
    yajl_handle json;
    const char *piece; /* What the parser is in. */
    size_t counted_bytes;
    uint64_t line;
    hf_status status;
    size_t token_bytes; /* Fed since the last event. */

    unsigned nesting;
    key outer, inner;
    unsigned seen; /* A bit for each key. */
    uint64_t values[OTHER];
    uint64_t unit_ns; /* Zero for instructions. */
    point point;
    bool is_in_run; /* In `acc`, -N comes before a count that repeats N times. */
    GArray *points, *frames;
    GPtrArray *locations;
} parser;

static void count_lines(parser *p, size_t end_bytes) {
    for (; p->counted_bytes < end_bytes; p->counted_bytes++) p->line += p->piece[p->counted_bytes] == '\n';
}

static uint64_t line_in_hand(parser *p) {
    count_lines(p, yajl_get_bytes_consumed(p->json));
    return p->line;
}

/* Yields what makes the parser stop. */
G_GNUC_PRINTF(3, 4) static int stop(parser *p, hf_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    p->status = hf_fail(p->error, status, "line %" PRIu64 ": %s", line_in_hand(p), why);
    return false;
}

typedef enum { NUMBER, STRING, ARRAY, OBJECT, LITERAL } type;

/* The key whose value, or whose element, comes next. */
static key key_in_hand(const parser *p) {
    if (p->nesting == 1 || (p->nesting == 2 && p->outer >= POINTS)) return p->outer;
    if (p->outer != POINTS) return OTHER;
    return p->nesting == 3 || (p->nesting == 4 && (p->inner == FRAMES || p->inner == ACCESSES)) ? p->inner : OTHER;
}

static bool admit(parser *p, type given) {
    static const char *const NAMES[] = {"a number", "a string", "an array", "an object"};
    p->token_bytes = 0;
    if (p->points->len * sizeof(point) + p->frames->len * sizeof(uint32_t) + p->locations->len * sizeof(void *) >
        MAX_TABLE_BYTES)
        return stop(p, HF_ERR_LIMIT, "its program points take over %d MiB of memory", MAX_TABLE_BYTES >> 20);
    const key k = key_in_hand(p);
    if (k == OTHER) return true;
    const bool is_element = p->nesting % 2 == 0, is_list = k == FRAMES || k == ACCESSES || k >= POINTS;
    const type wanted = is_list && !is_element                       ? ARRAY
                        : k == POINTS                                ? OBJECT
                        : k == MODE || k == UNIT || k == FRAME_TABLE ? STRING
                                                                     : NUMBER;
    if (given != wanted)
        return stop(p, HF_ERR_MALFORMED, "%s`%s` must be %s", is_element ? "each of " : "", KEYS[k][0], NAMES[wanted]);
    if (!is_element && (p->seen >> k & 1)) return stop(p, HF_ERR_MALFORMED, "`%s` comes twice", KEYS[k][0]);
    p->seen |= 1U << k;
    return true;
}

static int on_key(void *context, const unsigned char *text, size_t length) {
    parser *p = context;
    p->token_bytes = 0;
    if (p->nesting != 1 && p->nesting != 3) return true;
    key *found = p->nesting == 1 ? &p->outer : &p->inner;
    *found = OTHER;
    for (key k = p->nesting == 1 ? VERSION : 0; k < (p->nesting == 1 ? OTHER : VERSION); k++)
        for (int i = 0; i < 2 && KEYS[k][i]; i++)
            if (strlen(KEYS[k][i]) == length && memcmp(KEYS[k][i], text, length) == 0) *found = k;
    return true;
}

static int on_number(void *context, const char *text, size_t length) {
    parser *p = context;
    if (!admit(p, NUMBER)) return false;
    const key k = key_in_hand(p);
    if (k == OTHER) return true;
    const bool begins_run = k == ACCESSES && *text == '-';
    uint64_t value = 0;
    for (size_t i = begins_run; i < length && value <= MAX_VALUE; i++)
        value = g_ascii_isdigit(text[i]) ? value * 10 + (uint64_t)(text[i] - '0') : UINT64_MAX;
    if (value > MAX_VALUE)
        return stop(p, HF_ERR_MALFORMED, "`%s` has %.*s; expected a whole number from 0 to 2^60", KEYS[k][0],
                    (int)MIN(length, 30), text);
    if (k == VERSION && (!value || value > NEWEST_VERSION))
        return stop(p, HF_ERR_MALFORMED, "DHAT's file version %" PRIu64 " is unknown; 1 and 2 are read", value);
    if (k == ACCESSES) {
        p->point.accessed_bytes = MIN(p->point.accessed_bytes + (begins_run ? value : !p->is_in_run), MAX_VALUE);
        p->is_in_run = begins_run;
    }
    (k < FRAMES ? p->point.values : p->values)[k] = value;
    /* One more than a stack holds shows that it was cut. */
    if (k == FRAMES && p->point.depth <= HF_MAX_STACK_DEPTH) {
        g_array_append_vals(p->frames, &(uint32_t){(uint32_t)MIN(value, UINT32_MAX)}, 1);
        p->point.depth++;
    }
    return true;
}

static int on_string(void *context, const unsigned char *text, size_t length) {
    parser *p = context;
    if (!admit(p, STRING)) return false;
    const key k = key_in_hand(p);
    if (k == OTHER) return true;
    g_autofree char *value = g_strndup((const char *)text, length);
    if (k == FRAME_TABLE) g_ptr_array_add(p->locations, (void *)hf_reading_locate_valgrind(p->out, value));
    /* The microseconds of dhat-rs, however the first letter was saved. */
    if (k == UNIT) p->unit_ns = g_ascii_strcasecmp(value, "instrs") == 0 ? 0 : 1000;
    if (k != MODE || !g_ascii_strcasecmp(value, "heap") || !g_ascii_strcasecmp(value, "rust-heap")) return true;
    return stop(p, HF_ERR_MALFORMED, "DHAT's mode \"%.40s\" does not profile the heap; record it in the mode \"heap\"",
                value);
}

static int on_null(void *context) { return admit(context, LITERAL); }

static int on_boolean(void *context, int value) {
    (void)value;
    return admit(context, LITERAL);
}

static int descend(parser *p, type given) {
    if (!admit(p, given)) return false;
    if (++p->nesting > MAX_NESTING) return stop(p, HF_ERR_LIMIT, "it nests over %d levels deep", MAX_NESTING);
    return true;
}

static int on_array(void *context) { return descend(context, ARRAY); }

static int on_object(void *context) {
    parser *p = context;
    if (p->nesting == 2 && p->outer == POINTS) {
        p->point = (point){.line = line_in_hand(p), .first_frame = p->frames->len};
        p->seen &= ~0U << VERSION;
    }
    return descend(p, OBJECT);
}

static int on_end(void *context) {
    parser *p = context;
    if (--p->nesting != 2 || p->outer != POINTS) return true;
    for (key k = 0; k < FRAMES; k++)
        if (!(p->seen >> k & 1))
            return stop(p, HF_ERR_MALFORMED, "a program point has no `%s`, so this is no profile of a heap",
                        KEYS[k][0]);
    g_array_append_val(p->points, p->point);
    return true;
}

/* The brace that opens the profile, below any other output. Keys may have been sorted, so it can be lines away. */
static const char *find_start(const hf_input *input) {
    const char *signature = strstr(input->data, SIGNATURE), *nearest = NULL;
    if (!signature) return NULL;
    for (const char *at = signature; at-- > input->data;) {
        if (*at != '{') continue;
        const char *next = at + 1 + strspn(at + 1, " \t\r\n");
        if (next == signature || (*next == '"' && (at == input->data || at[-1] == '\n'))) return at;
        nearest = nearest ? nearest : at;
    }
    return nearest;
}

static bool recognizes(const hf_input *input) { return find_start(input); }

static hf_status explain(parser *p) {
    if (p->status) return p->status;
    unsigned char *why = yajl_get_error(p->json, false, NULL, 0);
    stop(p, HF_ERR_MALFORMED, "it is not JSON: %s", g_strchomp((char *)why));
    yajl_free_error(p->json, why);
    return p->status;
}

static hf_status parse(parser *p, hf_input *input, const char *start) {
    p->piece = input->data;
    count_lines(p, (size_t)(start - input->data));
    hf_status status = HF_OK;
    for (p->piece = start; !status && input->size_bytes; status = hf_input_advance(input, p->error)) {
        const size_t size_bytes = (size_t)(input->data + input->size_bytes - p->piece);
        p->counted_bytes = 0;
        if ((p->token_bytes += size_bytes) > MAX_TOKEN_BYTES)
            return hf_fail(p->error, HF_ERR_LIMIT, "line %" PRIu64 ": a value is over %d MiB long", p->line,
                           MAX_TOKEN_BYTES >> 20);
        if (yajl_parse(p->json, (const unsigned char *)p->piece, size_bytes) != yajl_status_ok) return explain(p);
        count_lines(p, size_bytes);
        p->piece = input->data;
    }
    if (status) return status;
    if (p->nesting) return hf_fail(p->error, HF_ERR_MALFORMED, "line %" PRIu64 ": the file is cut short", p->line);
    for (key k = POINTS; k <= FRAME_TABLE; k++)
        if (!(p->seen >> k & 1)) return hf_fail(p->error, HF_ERR_MALFORMED, "it has no `%s`", KEYS[k][0]);
    return HF_OK;
}

/* A mean is no size. `acc` tells of blocks as they ended, so the totals must agree with it: realloc may have been at
 * work. */
static bool has_one_size(const point *given) {
    const uint64_t bytes = given->values[TOTAL_BYTES], blocks = given->values[TOTAL_BLOCKS];
    return blocks == 1 || (blocks && bytes % blocks == 0 && bytes / blocks == given->accessed_bytes);
}

static hf_status add_point(parser *p, const point *given) {
    const hf_location *stack[HF_MAX_STACK_DEPTH + 1];
    size_t depth = 0;
    for (uint32_t i = 0; i < given->depth; i++) {
        const uint32_t frame = g_array_index(p->frames, uint32_t, given->first_frame + i);
        if (frame >= p->locations->len)
            return hf_fail(p->error, HF_ERR_MALFORMED, "line %" PRIu64 ": `fs` has frame %u, but `ftbl` has only %u",
                           given->line, frame, p->locations->len);
        if (frame) stack[depth++] = p->locations->pdata[frame]; /* Frame 0 is "[root]". */
    }
    const uint64_t *v = given->values;
    const hf_record record = {.stack = hf_reading_stack(p->out, stack, depth),
                              .allocated = hf_tally_exact((double)v[TOTAL_BYTES], (double)v[TOTAL_BLOCKS]),
                              .live = hf_tally_exact((double)v[END_BYTES], (double)v[END_BLOCKS]),
                              .peak = hf_tally_exact((double)v[PEAK_BYTES], (double)v[PEAK_BLOCKS]),
                              .has_size = has_one_size(given),
                              .size_bytes = v[TOTAL_BYTES] / MAX(v[TOTAL_BLOCKS], 1)};
    hf_error why;
    if (!hf_reading_add(p->out, &record, &why)) return HF_OK;
    return hf_fail(p->error, HF_ERR_MALFORMED, "line %" PRIu64 ": %s", given->line, why.message);
}

static hf_snapshot add_snapshot(parser *p, uint64_t time, const hf_profile *rows) {
    hf_snapshot *added =
        hf_snapshots_add(&p->out->push.snapshots[p->unit_ns ? HF_SNAPSHOTS_BY_TIME : HF_SNAPSHOTS_BY_BYTES]);
    *added = (hf_snapshot){time * p->unit_ns, p->unit_ns ? 0 : time, .live = hf_profile_total(rows)};
    hf_snapshot_detail(added, rows);
    return *added;
}

/* All that the file tells of the heap's course is its peak and its end. */
static void finish(parser *p) {
    hf_push *push = &p->out->push;
    const uint64_t end = MIN(p->values[END_TIME], MAX_VALUE / MAX(p->unit_ns, 1)),
                   peak = MIN(p->values[PEAK_TIME], end);
    add_snapshot(p, 0, &(hf_profile){0});
    const hf_snapshot at_peak = add_snapshot(p, peak, &push->peak);
    push->peak_age_ns = at_peak.age_ns;
    push->peak_traffic_bytes = at_peak.traffic_bytes;
    push->gauges.traffic_bytes = add_snapshot(p, end, &push->live).traffic_bytes;
    p->out->digest = p->values[PID] << 40 ^ end; /* Two runs of one program can differ in nothing else. */
    hf_reading_finish(p->out, &(hf_source){.metrics = HF_HAS_ALLOCATED | HF_HAS_LIVE | HF_HAS(HF_PEAK_BYTES),
                                           .duration_ns = end * p->unit_ns,
                                           .is_whole_run = true});
    push->identity.lacks |= p->unit_ns ? HF_LACKS_TRAFFIC : HF_LACKS_AGES | HF_COUNTS_INSTRUCTIONS;
}

static hf_status read_dhat(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    (void)complaints;
    static const yajl_callbacks CALLBACKS = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_end,
                                             .yajl_start_array = on_array,
                                             .yajl_end_array = on_end};
    const char *start = find_start(input);
    if (!start) return hf_fail(error, HF_ERR_NOT_FOUND, "it does not begin with %s, as DHAT's files do", SIGNATURE);
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(point));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    parser p = {out,
                error,
                .line = 1,
                .outer = OTHER,
                .inner = OTHER,
                .points = points,
                .frames = frames,
                .locations = locations};
    p.json = yajl_alloc(&CALLBACKS, NULL, &p);
    yajl_config(p.json, yajl_dont_validate_strings, 1);
    hf_status status = parse(&p, input, start);
    yajl_free(p.json);
    for (guint i = 0; !status && i < points->len; i++) status = add_point(&p, &g_array_index(points, point, i));
    if (!status) finish(&p);
    return status;
}

const hf_reader hf_reader_dhat = {"dhat", recognizes, read_dhat};
