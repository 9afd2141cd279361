#include "formats/frames.h"

#include "formats/sites.h"
#include "symbols/names.h"

static const char DIGITS[] = "0123456789", HEX_DIGITS[] = "0123456789abcdefABCDEF";

/* The `(` that matches the text's last character, or NULL. */
static char *find_last_group(char *text) {
    char *at = text + strlen(text);
    if (at == text || at[-1] != ')') return NULL;
    for (size_t depth = 0; at > text;) {
        depth += *--at == ')';
        if (*at == '(' && !--depth) return at;
    }
    return NULL;
}

static bool is_operator_at(const char *name, const char *at) {
    return g_str_has_prefix(at, "operator") && (at == name || at[-1] == ':' || at[-1] == ' ') &&
           !g_ascii_isalnum(at[8]) && at[8] != '_';
}

static bool drop_parameters(char *name) {
    char *clone = strstr(name, " [clone "), *last = strrchr(name, ')');
    if (clone) *clone = '\0';
    if (last && (g_str_has_prefix(last, ") const") || g_str_has_prefix(last, ") volatile") || !strncmp(last, ") &", 3)))
        if (!strpbrk(last, ":>}")) last[1] = '\0';
    char *group = find_last_group(name);
    if (!group || group == name || group[-1] == ' ' || (group - name >= 8 && is_operator_at(name, group - 8)))
        return false;
    *group = '\0';
    return true;
}

/* Only a template's signature has one. It ends at the last blank outside all brackets. */
static const char *skip_return_type(const char *name) {
    const char *start = name;
    int angles = 0, others = 0;
    for (const char *at = name; *at; at++) {
        if (is_operator_at(name, at)) {
            if (!angles && !others) break;
            at += 7 + strspn(at + 8, "<>=-");
            continue;
        }
        others += !!strchr("([{", *at) - !!strchr(")]}", *at);
        if (!others) angles += (*at == '<') - (*at == '>');
        if (*at == ' ' && !angles && !others && !g_str_has_prefix(at, " const::")) start = at + 1;
    }
    return start;
}

static void drop_rust_hash(char *name) {
    char *last = strrchr(name, ':');
    if (last && last > name + 1 && last[-1] == ':' && last[1] == 'h' && strlen(last + 2) == 16 &&
        strspn(last + 2, HEX_DIGITS) == 16)
        last[-1] = '\0';
}

char *hf_name_of_signature(const char *signature) {
    g_autofree char *name = g_strdup(signature);
    drop_rust_hash(name);
    const bool had_parameters = drop_parameters(name);
    const char *start = had_parameters && g_str_has_suffix(name, ">") ? skip_return_type(name) : name;
    g_autofree char *bounded = g_strndup(start, MIN(strlen(start), HF_MAX_SYMBOL_BYTES));
    return had_parameters ? hf_name_tidy(bounded) : hf_name_of_symbol(bounded);
}

/* Cuts ":123" off the end. */
static bool take_last_number(uint32_t *out, char *text) {
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, DIGITS)]) return false;
    *out = (uint32_t)MIN(g_ascii_strtoull(colon + 1, NULL, 10), UINT32_MAX);
    *colon = '\0';
    return true;
}

/* Cuts "(in MODULE)", "(FILE:LINE)" or "(FILE:LINE:COLUMN)" off the end. */
static void take_place(hf_location *location, hf_frame *frame, char *text) {
    char *group = find_last_group(text);
    if (!group || (group > text && group[-1] != ' ')) return;
    char *inner = group + 1, *close = text + strlen(text) - 1;
    *close = '\0';
    if (g_str_has_prefix(inner, "in ") || g_str_has_prefix(inner, "within ")) {
        location->module_path = strchr(inner, ' ') + 1;
    } else if (take_last_number(&frame->line, inner)) {
        take_last_number(&frame->line, inner);
        frame->file = strcmp(inner, "???") == 0 ? "" : inner;
    } else if (strchr(inner, '/')) { /* From heaptrack_print. */
        location->module_path = inner;
    } else {
        *close = ')';
        return;
    }
    *group = '\0';
    g_strchomp(text);
}

/* Valgrind names an inlined function without its scope, which would make `allocate` the top of every C++ profile. */
static bool is_inlined_from_libstdcxx(const hf_frame *frame) {
    // clang-format off
    static const char *const HEADERS[] = {
        "new_allocator.h", "alloc_traits.h", "allocated_ptr.h", "basic_string.*", "hashtable_policy.h",
        "vector.tcc", "deque.tcc", "list.tcc",
        "shared_ptr*.h", "std_function.h", "stl_algo*.h", "stl_construct.h", "stl_deque.h", "stl_list.h", "stl_*map.h",
        "stl_pair.h", "stl_queue.h", "stl_*set.h", "stl_stack.h", "stl_tree.h", "stl_uninitialized.h", "stl_*vector.h",
        "unique_ptr.h", "unordered_???.h"};
    // clang-format on
    const char *name = frame->function, *slash = strrchr(frame->file, '/'), *file = slash ? slash + 1 : frame->file;
    if (name[strcspn(name, ":<")] == ':') return false;
    /* Programs have headers of these names too. */
    if (strcmp(file, "allocator.h") == 0) return strcmp(name, "allocate") == 0;
    if (strcmp(file, "hashtable.h") == 0) return *name == '_' && g_ascii_isupper(name[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(HEADERS); i++)
        if (g_pattern_match_simple(HEADERS[i], file)) return true;
    return false;
}

/* Our own export writes "liba.so+0x1f" for a frame with no name. */
static bool take_own_offset(hf_location *location, const char *name) {
    const char *slash = strrchr(location->module_path, '/'), *module = slash ? slash + 1 : location->module_path;
    if (!*module || !g_str_has_prefix(name, module) || !g_str_has_prefix(name + strlen(module), "+0x")) return false;
    location->offset = g_ascii_strtoull(name + strlen(module) + 1, NULL, 16);
    return true;
}

const hf_location *hf_reading_locate_valgrind(hf_reading *reading, char *text) {
    hf_frame frame = {.file = ""};
    hf_location location = {.module_path = ""};
    uint64_t address = 0;
    if (g_ascii_strncasecmp(text, "0x", 2) == 0 && text[2 + strspn(text + 2, HEX_DIGITS)] == ':') {
        address = g_ascii_strtoull(text, NULL, 16);
        text = g_strchug(strchr(text, ':') + 1);
    }
    take_place(&location, &frame, text);
    if (take_own_offset(&location, text)) return hf_reading_locate(reading, &location);
    if (!*text || strcmp(text, "???") == 0 || strcmp(text, "[unknown]") == 0) {
        location.offset = address;
        return hf_reading_locate(reading, &location);
    }
    /* A named frame leaves its address out, so that its stacks are the same wherever the code was loaded. */
    g_autofree char *name = hf_name_of_signature(text);
    frame.function = name;
    g_autofree char *scoped = is_inlined_from_libstdcxx(&frame) ? g_strconcat("std::", name, NULL) : NULL;
    if (scoped) frame.function = scoped;
    location.frames = &frame;
    location.frame_count = 1;
    return hf_reading_locate(reading, &location);
}
