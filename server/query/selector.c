#include "query/selector.h"

#include <string.h>

/* Ample for any sane pattern on a label's 256 bytes, and about a millisecond of a pathological one. */
#define MATCH_LIMIT "(*LIMIT_MATCH=100000)"
#define EXAMPLE "checkout{version=\"1.4\",host=~\"eu-.*\"}"

typedef struct {
    const char *selector, *at;
    GArray *matchers;
    hf_error *error;
} parser;

static void clear_matcher(void *item) {
    hf_matcher *matcher = item;
    g_free(matcher->label);
    g_free(matcher->value);
    if (matcher->regex) g_regex_unref(matcher->regex);
}

static hf_matcher *add_matcher(parser *p, char *label) {
    g_array_append_vals(p->matchers, &(hf_matcher){.label = label}, 1);
    return &g_array_index(p->matchers, hf_matcher, p->matchers->len - 1);
}

static hf_status expected(const parser *p, const char *what) {
    return hf_fail(p->error, HF_ERR_MALFORMED, "bad selector `%.200s`: expected %s at character %ld, as in " EXAMPLE,
                   p->selector, what, g_utf8_pointer_to_offset(p->selector, p->at) + 1);
}

static void skip_space(parser *p) {
    while (g_ascii_isspace(*p->at)) p->at++;
}

static bool take(parser *p, const char *token) {
    skip_space(p);
    if (!g_str_has_prefix(p->at, token)) return false;
    p->at += strlen(token);
    return true;
}

/* An unknown escape keeps its backslash, so that "1\.4" is the regular expression that it looks like. */
static hf_status parse_string(char **out, parser *p) {
    skip_space(p);
    const char quote = *p->at;
    if (!quote || !strchr("\"'`", quote)) return expected(p, "a value in quotes (did a shell remove them?)");
    g_autoptr(GString) text = g_string_new(NULL);
    static const char ESCAPES[] = "\\\"'nt", MEANINGS[] = "\\\"'\n\t";
    for (p->at++; *p->at && *p->at != quote; p->at++) {
        const char *escape = *p->at == '\\' && quote != '`' && p->at[1] ? strchr(ESCAPES, p->at[1]) : NULL;
        g_string_append_c(text, *(escape ? &MEANINGS[escape - ESCAPES] : p->at));
        if (escape) p->at++;
    }
    if (!*p->at) return expected(p, "a closing quote");
    p->at++;
    *out = g_strdup(text->str);
    return HF_OK;
}

/* The pattern must compile alone, or one like `a)|(b` would slip out of its anchors. */
static hf_status compile(hf_matcher *matcher, const parser *p) {
    g_autoptr(GError) why = NULL;
    g_autoptr(GRegex) alone = g_regex_new(matcher->value, 0, 0, &why);
    g_autofree char *anchored = g_strdup_printf(MATCH_LIMIT "\\A(?:%s)\\z", matcher->value);
    if (alone) matcher->regex = g_regex_new(anchored, G_REGEX_DOTALL, 0, &why);
    if (matcher->regex) return HF_OK;
    return hf_fail(p->error, HF_ERR_MALFORMED, "bad regular expression for `%.64s` in the selector: %s", matcher->label,
                   why->message);
}

static hf_status parse_matcher(parser *p) {
    if (p->matchers->len == HF_MAX_MATCHERS)
        return hf_fail(p->error, HF_ERR_LIMIT, "the selector has more than %d matchers", HF_MAX_MATCHERS);
    const char *name = p->at;
    while (g_ascii_isalpha(*p->at) || *p->at == '_' || (p->at > name && g_ascii_isdigit(*p->at))) p->at++;
    if (p->at == name) return expected(p, "a label's name or `}`");
    hf_matcher *matcher = add_matcher(p, g_strndup(name, (size_t)(p->at - name)));
    if (!take(p, "=~") && !take(p, "!~") && !take(p, "!=") && !take(p, "=")) return expected(p, "=, !=, =~ or !~");
    const bool is_regex = p->at[-1] == '~';
    matcher->negated = p->at[-2] == '!';
    const hf_status status = parse_string(&matcher->value, p);
    return status || !is_regex ? status : compile(matcher, p);
}

static hf_status parse(parser *p) {
    skip_space(p);
    const size_t name_bytes = strcspn(p->at, "{}=\"'`");
    if (name_bytes) add_matcher(p, g_strdup("service"))->value = g_strchomp(g_strndup(p->at, name_bytes));
    p->at += name_bytes;
    if (!*p->at) return HF_OK;
    if (!take(p, "{")) return expected(p, "`{` before any labels");
    while (!take(p, "}")) {
        const hf_status status = parse_matcher(p);
        if (status) return status;
        if (!take(p, ",") && *p->at != '}') return expected(p, "`,` or `}`");
    }
    skip_space(p);
    return *p->at ? expected(p, "nothing after `}`") : HF_OK;
}

hf_status hf_selector_parse(GArray **out, const char *selector, hf_error *error) {
    if (strlen(selector) > HF_MAX_SELECTOR_BYTES)
        return hf_fail(error, HF_ERR_LIMIT, "the selector is longer than %d bytes", HF_MAX_SELECTOR_BYTES);
    g_autoptr(GArray) matchers = g_array_new(false, false, sizeof(hf_matcher));
    g_array_set_clear_func(matchers, clear_matcher);
    const hf_status status = parse(&(parser){selector, selector, matchers, error});
    if (!status) *out = g_steal_pointer(&matchers);
    return status;
}

hf_status hf_matcher_test(bool *out, const hf_matcher *matcher, const char *value, hf_error *error) {
    g_autoptr(GError) why = NULL;
    const bool matches = matcher->regex ? g_regex_match_full(matcher->regex, value, -1, 0, 0, NULL, &why)
                                        : strcmp(matcher->value, value) == 0;
    if (why)
        return hf_fail(error, HF_ERR_LIMIT, "the selector's regular expression for `%.64s` backtracks too much",
                       matcher->label);
    *out = matches != matcher->negated;
    return HF_OK;
}
