/* A line is a letter and hexadecimal numbers. Strings, addresses and traces are numbered from 1, and 0 is none.
 *
 *  v PROGRAM_VERSION [FORMAT_VERSION]
 *  s LENGTH TEXT                                Before version 3, with no length.
 *  i ADDRESS MODULE [FUNCTION [FILE LINE]]...   The innermost inlined frame first.
 *  t ADDRESS_NUMBER PARENT_TRACE
 *  a SIZE TRACE                                 Numbered from 0.
 *  + NUMBER, - NUMBER                           In version 0: + SIZE TRACE POINTER, - POINTER.
 *  c MILLISECONDS */
#include "formats/heaptrack.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"
#include "formats/frames.h"
#include "formats/replay.h"
#include "formats/sites.h"
#include "formats/text.h"

enum { NEWEST_VERSION = 3, MAX_NUMBERS = 2 + 3 * HF_MAX_INLINE_DEPTH, MAX_TABLE_BYTES = 512 << 20 };
/* About what each takes here and in the replay. */
enum { STRING_BYTES = 48, KIND_BYTES = 64, POINTER_BYTES = 32 };
/* The one program version that meant format 1 without saying so. */
enum { UNMARKED_VERSION_1 = 0x10200 };
static const uint64_t MAX_VALUE = UINT64_C(1) << 60;

typedef struct {
    const char *text, *function; /* The second is made when first needed. */
} string;

typedef struct {
    uint32_t address, parent;
    uint64_t stack; /* Zero until it is needed. */
} trace;

typedef struct {
    hf_reading *out;
    hf_replay *replay;
    hf_error *error;
    uint64_t version;
    bool is_in_command, is_attached, has_ended;
    size_t table_bytes;
    GStringChunk *texts;
    GArray *strings, *traces;
    GPtrArray *addresses;
    GHashTable *kinds, *pointers; /* Of version 0: the kind plus one, by a hash of it and by a live block's address. */
    uint64_t numbers[MAX_NUMBERS];
    size_t count;
} parser;

#define FAIL(p, ...) hf_fail((p)->error, HF_ERR_MALFORMED, __VA_ARGS__)

/* Keeps as many as there is room for. False if the line has anything else. */
static bool split_numbers(uint64_t *numbers, size_t *count, size_t room, const char *at) {
    for (*count = 0; *at == ' ';) {
        while (*at == ' ') at++;
        uint64_t value = 0;
        const char *start = at;
        for (int digit; (digit = g_ascii_xdigit_value(*at)) >= 0; at++) value = value << 4 | (unsigned)digit;
        if (at - start > 16) return false;
        if (at > start && *count < room) numbers[(*count)++] = value;
    }
    return !*at || *at == '\r' || *at == '\n';
}

static bool is_version_line(const char *line) {
    uint64_t numbers[3];
    size_t count;
    return *line == 'v' && split_numbers(numbers, &count, 3, line + 1) && count && count < 3 && numbers[0] >= 0x100;
}

static bool recognizes(const hf_input *input) {
    const char *line = hf_input_find_line(input, "v ");
    for (; line; line = strpbrk(line, "\r\n"))
        if (is_version_line(line += strspn(line, "\r\n"))) return true;
    return false;
}

static hf_status take_numbers(parser *p, const char *line, size_t least, size_t most) {
    if (split_numbers(p->numbers, &p->count, MAX_NUMBERS, line + 1) && p->count >= least && p->count <= most)
        return HF_OK;
    return FAIL(p, "`%c` needs %s%zu hexadecimal number%s, but the line is \"%.60s\"", *line,
                least < most ? "at least " : "", least, least == 1 ? "" : "s", line);
}

static hf_status check_number(parser *p, uint64_t number, size_t count, const char *what) {
    return number < count ? HF_OK : FAIL(p, "%s %" PRIx64 " has not been defined", what, number);
}

static hf_status read_string(parser *p, const char *line) {
    const char *text = line + 1 + (line[1] == ' ');
    if (p->version >= 3) {
        char *end;
        const uint64_t length = g_ascii_strtoull(text, &end, 16);
        if (end == text || (length && *end && *end != ' '))
            return FAIL(p, "a string needs its length, and then its text");
        text = end + (*end == ' ');
    }
    const string added = {.text = g_string_chunk_insert(p->texts, text)};
    g_array_append_val(p->strings, added);
    p->table_bytes += STRING_BYTES + 2 * strlen(text);
    return HF_OK;
}

static const char *text_of(const parser *p, uint64_t number) { return g_array_index(p->strings, string, number).text; }

static const char *function_of(parser *p, uint64_t number) {
    string *found = &g_array_index(p->strings, string, number);
    if (found->function) return found->function;
    g_autofree char *name = hf_name_of_signature(strcmp(found->text, "??") == 0 ? "" : found->text);
    return found->function = g_string_chunk_insert(p->texts, name);
}

static hf_status read_address(parser *p, const char *line) {
    hf_status status = take_numbers(p, line, 1, MAX_NUMBERS);
    const uint64_t *n = p->numbers;
    for (size_t i = 1; !status && i < p->count; i++)
        if (i == 1 || i % 3 != 1) status = check_number(p, n[i], p->strings->len, "string");
    if (status) return status;
    hf_frame frames[HF_MAX_INLINE_DEPTH];
    hf_location location = {.module_path = text_of(p, p->count > 1 ? n[1] : 0), .frames = frames};
    for (size_t i = 2; i < p->count; i += 3) {
        const hf_frame frame = {function_of(p, n[i]), text_of(p, i + 1 < p->count ? n[i + 1] : 0),
                                i + 2 < p->count ? (uint32_t)n[i + 2] : 0};
        if (*frame.function) frames[location.frame_count++] = frame;
    }
    /* A named frame leaves its address out, so that its stacks are the same wherever the code was loaded. */
    if (!location.frame_count) location.offset = n[0];
    g_ptr_array_add(p->addresses, (void *)hf_reading_locate(p->out, &location));
    p->table_bytes += sizeof(void *);
    /* Two runs of one program can differ in nothing but their addresses. */
    p->out->digest = p->out->digest * 31 + n[0];
    return HF_OK;
}

static hf_status read_trace(parser *p, const char *line) {
    hf_status status = take_numbers(p, line, 2, 2);
    if (!status) status = check_number(p, p->numbers[0], p->addresses->len, "address");
    if (!status) status = check_number(p, p->numbers[1], p->traces->len, "trace");
    if (status) return status;
    const trace added = {(uint32_t)p->numbers[0], (uint32_t)p->numbers[1], 0};
    g_array_append_val(p->traces, added);
    p->table_bytes += sizeof added;
    return HF_OK;
}

static hf_status define_kind(parser *p, uint64_t size_bytes, uint64_t number) {
    const hf_status status = check_number(p, number, p->traces->len, "trace");
    if (status) return status;
    trace *traces = (trace *)p->traces->data, *leaf = &traces[number];
    if (!leaf->stack) {
        const hf_location *stack[HF_MAX_STACK_DEPTH + 1];
        size_t depth = 0;
        for (const trace *at = leaf; at != traces && depth < G_N_ELEMENTS(stack); at = &traces[at->parent])
            stack[depth++] = p->addresses->pdata[at->address];
        leaf->stack = hf_reading_stack(p->out, stack, depth);
    }
    hf_replay_define(p->replay, leaf->stack, size_bytes);
    p->table_bytes += KIND_BYTES;
    return HF_OK;
}

static hf_status allocate_by_pointer(parser *p, const char *line) {
    hf_status status = take_numbers(p, line, 3, 3);
    if (status) return status;
    void *key = GSIZE_TO_POINTER(XXH3_64bits(p->numbers, 2 * sizeof *p->numbers));
    void *kind = g_hash_table_lookup(p->kinds, key);
    if (!kind) {
        if ((status = define_kind(p, p->numbers[0], p->numbers[1]))) return status;
        g_hash_table_insert(p->kinds, key, kind = GSIZE_TO_POINTER(hf_replay_kind_count(p->replay)));
    }
    if (g_hash_table_insert(p->pointers, GSIZE_TO_POINTER(p->numbers[2]), kind)) p->table_bytes += POINTER_BYTES;
    return hf_replay_allocate(p->replay, GPOINTER_TO_SIZE(kind) - 1, p->error);
}

/* A block that is unknown is from before heaptrack was attached. */
static hf_status release_by_pointer(parser *p, uint64_t pointer) {
    void *kind;
    if (!g_hash_table_steal_extended(p->pointers, GSIZE_TO_POINTER(pointer), NULL, &kind)) return HF_OK;
    p->table_bytes -= POINTER_BYTES;
    return hf_replay_release(p->replay, GPOINTER_TO_SIZE(kind) - 1, p->error);
}

static hf_status read_event(parser *p, const char *line) {
    if (*line == '+' && !p->version) return allocate_by_pointer(p, line);
    const hf_status status = take_numbers(p, line, 1, 1);
    if (status) return status;
    const uint64_t number = p->numbers[0];
    if (*line == '+') return hf_replay_allocate(p->replay, number, p->error);
    if (*line == '-')
        return p->version ? hf_replay_release(p->replay, number, p->error) : release_by_pointer(p, number);
    if (number > MAX_VALUE / HF_NS_PER_MS) return FAIL(p, "the time is over 36 years");
    hf_replay_tick(p->replay, number * HF_NS_PER_MS);
    return HF_OK;
}

/* The command's arguments are written as they are, line breaks and all. */
static bool continues_command(parser *p, const char *line) {
    const bool ends_it = strcmp(line, "A") == 0 || g_str_has_prefix(line, "# strings:") ||
                         (*line == 'I' && split_numbers(p->numbers, &p->count, 3, line + 1) && p->count == 2) ||
                         (p->version < 3 && line[1] == ' ' && strchr("sm", *line));
    return p->is_in_command = !ends_it;
}

static hf_status read_line(parser *p, const char *line) {
    if (p->is_in_command && continues_command(p, line)) return HF_OK;
    /* The interpreter's last words, which it writes even if the program crashed. */
    if (*line == '#') p->has_ended |= g_str_has_prefix(line, "# strings:");
    if (*line == '#') return HF_OK;
    p->has_ended = false;
    hf_status status;
    switch (line[1] && line[1] != ' ' ? '\0' : *line) {
    case '+':
    case '-':
    case 'c':
        return read_event(p, line);
    case 's':
        return read_string(p, line);
    case 'i':
        return read_address(p, line);
    case 't':
        return read_trace(p, line);
    case 'a':
        return (status = take_numbers(p, line, 2, 2)) ? status : define_kind(p, p->numbers[0], p->numbers[1]);
    case 'X':
        p->is_in_command = true;
        return HF_OK;
    case 'A':
        p->is_attached = true;
        return HF_OK;
    case 'I':
    case 'R':
    case 'S':
        return HF_OK; /* The machine's memory, the resident set, and a suppression. */
    case 'v':
        return FAIL(p, "a second recording begins; import each as a file of its own");
    case 'x':
    case 'm':
        return FAIL(p, "this is a raw recording, which has no names yet; on the machine that made it, unpack it, "
                       "pipe it through heaptrack_interpret, and import the result");
    default:
        return FAIL(p, "\"%.60s\" is no record of heaptrack's", line);
    }
}

static hf_status read_version(parser *p, hf_text *text) {
    hf_status status;
    while (!(status = hf_text_next(text, p->error)) && text->line && !is_version_line(text->line)) continue;
    if (status) return status;
    if (!text->line)
        return hf_fail(p->error, HF_ERR_NOT_FOUND, "it has no line such as \"v 10400 3\", as heaptrack's do");
    split_numbers(p->numbers, &p->count, 2, text->line + 1);
    p->version = p->count == 2 ? p->numbers[1] : p->numbers[0] == UNMARKED_VERSION_1;
    if (p->version <= NEWEST_VERSION) return HF_OK;
    return hf_text_fail(text, p->error, "heaptrack's format version %" PRIu64 " is unknown; 0 to %d are read",
                        p->version, NEWEST_VERSION);
}

static hf_status read_lines(parser *p, hf_text *text) {
    hf_status status = read_version(p, text);
    while (!status && !(status = hf_text_next(text, p->error)) && text->line) {
        status = read_line(p, text->line);
        if (!status && p->table_bytes > MAX_TABLE_BYTES)
            status = hf_fail(p->error, HF_ERR_LIMIT, "its tables take over %d MiB of memory", MAX_TABLE_BYTES >> 20);
        if (status) hf_text_explain(text, p->error, "%s", p->error->message);
    }
    if (status || p->has_ended) return status;
    return FAIL(p,
                "line %" PRIu64 ": the file is cut short, or heaptrack is still writing it; a whole one ends with "
                "\"# strings:\" and \"# ips:\"",
                text->number);
}

static hf_status read_heaptrack(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    (void)complaints;
    g_auto(hf_text) text;
    hf_text_init(&text, input);
    g_autoptr(hf_replay) replay = hf_replay_new(out);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64 << 10);
    g_autoptr(GArray) strings = g_array_new(false, false, sizeof(string));
    g_autoptr(GArray) traces = g_array_new(false, true, sizeof(trace));
    g_autoptr(GPtrArray) addresses = g_ptr_array_new();
    g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) pointers = g_hash_table_new(NULL, NULL);
    g_array_append_vals(strings, &(string){"", ""}, 1);
    g_array_set_size(traces, 1);
    g_ptr_array_add(addresses, (void *)hf_reading_locate(out, &(hf_location){0}));
    parser p = {out,
                replay,
                error,
                .texts = texts,
                .strings = strings,
                .traces = traces,
                .addresses = addresses,
                .kinds = kinds,
                .pointers = pointers};
    const hf_status status = read_lines(&p, &text);
    return status ? status : hf_replay_finish(replay, !p.is_attached, error);
}

const hf_reader hf_reader_heaptrack = {"heaptrack", recognizes, read_heaptrack};
