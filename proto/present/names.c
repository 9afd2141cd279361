#include "present/names.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

/* An operator's brackets, and an arrow's, open and close nothing. */
static size_t token_length(const char *at) {
    static const char *const SIGNS[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "<", ">"};
    if (starts_with(at, "->")) return 2;
    if (!starts_with(at, "operator")) return 1;
    const size_t word = strlen("operator") + strspn(at + strlen("operator"), " ");
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNS); i++)
        if (starts_with(at + word, SIGNS[i])) return word + strlen(SIGNS[i]);
    return 1;
}

/* Drops what stands within angle brackets and parentheses. */
static char *outline(const char *name) {
    GString *kept = g_string_new(NULL);
    for (size_t depth = 0, length; *name; name += length) {
        length = token_length(name);
        if (*name == '<' || *name == '(') {
            if (!depth++ && *name == '<') g_string_append(kept, "<…>");
        } else if (depth) {
            depth -= *name == '>' || *name == ')';
        } else {
            g_string_append_len(kept, name, (gssize)length);
        }
    }
    return g_string_free(kept, false);
}

/* Frees `text`. */
static char *replace(char *text, const char *pattern, const char *replacement) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    char *replaced = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
    if (!replaced) return text;
    g_free(text);
    return replaced;
}

static bool is_plain(const char *name) {
    for (const char *at = name; *at; at++)
        if (starts_with(at, "::") || ((g_ascii_isalnum(*at) || *at == '_') && (at[1] == '<' || at[1] == '(')))
            return false;
    return true;
}

/* Rust's `<Type as Trait>::method` reads `Type::method`. */
static char *without_trait(const char *name) {
    const char *end = strrchr(name, '>'), *trait = strstr(name, " as ");
    if (*name != '<' || !end || end < name + 2 || !starts_with(end, ">::") || strchr(end, '<')) return g_strdup(name);
    return g_strdup_printf("%.*s%s", (int)((trait && trait < end ? trait : end) - name - 1), name + 1, end + 1);
}

char *hf_name_short(const char *name) {
    if (is_plain(name)) return g_strdup(name);
    g_autofree char *plain =
        replace(g_strdup(name), "\\(anonymous namespace\\)::|\\[abi:\\w+\\]|(?<=std::)__cxx11::", "");
    g_autofree char *unwrapped = without_trait(plain);
    g_autofree char *shortened = replace(outline(unwrapped), " const(?=::|$)", "");
    return g_strdup(*g_strstrip(shortened) ? shortened : name);
}

static bool is_of_lambda(const char *part) {
    return *part == '{' || starts_with(part, "$_") || starts_with(part, "'lambda") || starts_with(part, "operator()");
}

char *hf_name_shortest(const char *name) {
    g_autofree char *shortened = hf_name_short(name);
    g_auto(GStrv) parts = g_strsplit(shortened, "::", -1);
    const guint count = g_strv_length(parts);
    guint first = count > 2 ? count - 2 : 0;
    while (first && is_of_lambda(parts[first]) && is_of_lambda(parts[first + 1])) first--;
    return g_strjoinv("::", parts + first);
}
