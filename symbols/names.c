#include "symbols/names.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include <libiberty/demangle.h>

/* The C++ demangler takes stack in proportion to a name's length. Its own limit, 1 KiB, is below real templates'. */
enum { MAX_MANGLED_BYTES = 16 << 10 };

#define PARENTHESES "(\\((?:[^()]++|(?-1))*+\\))"

/* A rewrite applies to names that contain `clue`, which spares most of them the regular expression. */
typedef struct {
    const char *clue, *pattern, *replacement;
    GRegex *regex;
} rewrite;

static rewrite symbol_rewrites[] = {
    {"@", "@.*", "", NULL},
    {".", "(?<=.)(?:\\.(?:\\d+|isra|cold|constprop|part|llvm|lto_priv|localalias|clone|specialized|__uniq|__part))+$",
     "", NULL},
};

static rewrite cxx_rewrites[] = {
    {"[abi:", "\\[abi:\\w+\\]", "", NULL},
    {"lambda", "[{<]lambda" PARENTHESES "(?:#\\d+\\}|(?: mutable)?>)", "{lambda}", NULL},
    {"$_", "(?<![\\w$])\\$_\\d+", "{lambda}", NULL},
    {"{lambda} >", "\\{lambda\\} >", "{lambda}>", NULL},
    /* The parameters of a function that encloses a local class, or that a thunk leads to. */
    {")", "(?<!\\boperator)(?<=[^ :<(,])" PARENTHESES "(?: const| volatile| &&?)*(?=::|$)", "", NULL},
    /* gcc's debug information spells integer types in another way than the demangler. */
    {" unsigned int", "\\b(short|long long|long) unsigned int\\b", "unsigned \\1", NULL},
    {" int", "\\b(short|long) int\\b", "\\1", NULL},
};

static char *apply_rewrites(const char *name, rewrite *rewrites, size_t count) {
    char *text = g_strdup(name);
    for (rewrite *step = rewrites; step < rewrites + count; step++) {
        if (!strstr(text, step->clue)) continue;
        if (g_once_init_enter(&step->regex))
            g_once_init_leave(&step->regex, g_regex_new(step->pattern, G_REGEX_RAW, 0, NULL));
        char *rewritten = g_regex_replace(step->regex, text, -1, 0, step->replacement, 0, NULL);
        if (!rewritten) continue;
        g_free(text);
        text = rewritten;
    }
    return text;
}

bool hf_name_is_mangled(const char *symbol) { return g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R"); }

char *hf_name_tidy(const char *name) { return apply_rewrites(name, cxx_rewrites, G_N_ELEMENTS(cxx_rewrites)); }

char *hf_name_of_symbol(const char *symbol) {
    g_autofree char *bare = apply_rewrites(symbol, symbol_rewrites, G_N_ELEMENTS(symbol_rewrites));
    if (!hf_name_is_mangled(bare) || strlen(bare) > MAX_MANGLED_BYTES) return g_steal_pointer(&bare);
    /* Rust first, since its legacy names are valid C++ names too. */
    char *rust = rust_demangle(bare, DMGL_NO_OPTS);
    if (rust) return rust;
    g_autofree char *cxx = cplus_demangle_v3(bare, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);
    return cxx ? hf_name_tidy(cxx) : g_steal_pointer(&bare);
}

char *hf_text_within(const char *text, size_t size_bytes, size_t max_bytes) {
    char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, size_bytes));
    if (strlen(valid) > max_bytes) *g_utf8_find_prev_char(valid, valid + max_bytes + 1) = '\0';
    return valid;
}
