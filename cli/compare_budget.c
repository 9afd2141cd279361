#include "cli/compare_budget.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "present/comparison.h"
#include "summary/metric.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_RULES = 1000, MAX_PERCENT = 10000 };

#define QUOTED "\"%.80s\""
#define ANY_METRIC "alloc_bytes, alloc_objects, usable_bytes, live_bytes, live_objects or peak_bytes"
#define refuse(error, ...) hf_fail(error, HF_ERR_MALFORMED, __VA_ARGS__)

static bool is_word(const char *word, const char *expected) { return word && !g_ascii_strcasecmp(word, expected); }

static const char *metric_of(const char *word) {
    static const char *const METRICS[] = {HF_METRIC_NAMES, "usable_bytes"};
    for (size_t i = 0; i < G_N_ELEMENTS(METRICS); i++)
        if (is_word(word, METRICS[i])) return METRICS[i];
    return NULL;
}

static bool is_amount(const char *word) { return g_regex_match_simple("^[-+]?[.,]?[0-9]", word, 0, 0); }

/* The number in a text that is one, followed by one of `units`, which is a pattern. Gives the unit, or NULL. */
static const char *split_amount(double *out, const char *text, const char *units) {
    g_autofree char *pattern = g_strdup_printf("^\\+?[0-9]{1,18}(\\.[0-9]+)? ?(%s)$", units);
    if (!g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0)) return NULL;
    char *unit;
    *out = g_ascii_strtod(text, &unit);
    return unit + (*unit == ' ');
}

/* A bare 0.5 is refused, since the API's fraction and half a percent would both be fair readings. */
static hf_status set_percentage(json_t *rule, const char *key, char **words, hf_error *error) {
    g_autofree char *text = g_strjoinv(" ", words);
    double percent;
    if (!split_amount(&percent, text, "%") || percent > MAX_PERCENT)
        return refuse(error,
                      "the rule must end with one percentage from 0%% to %d%%, such as 20%% or 2.5%%, not " QUOTED,
                      MAX_PERCENT, text);
    json_object_set_new(rule, key, json_real(percent / 100));
    return HF_OK;
}

static hf_status read_threshold(json_t *rule, char **words, hf_error *error) {
    return *words ? set_percentage(rule, "min_effect", words, error)
                  : refuse(error, "a threshold needs a percentage, as in: threshold parse_* 20%%");
}

static hf_status read_acceptance(json_t *rule, char **words, hf_error *error) {
    return *words ? set_percentage(rule, "up_to", words, error) : HF_OK;
}

static hf_status read_count(double *out, const char *text, hf_error *error) {
    const char *unit = split_amount(out, text, "[kMG]?");
    if (!unit) return refuse(error, QUOTED " is not a count such as 12, 0.5, 40k or 1.5M", text);
    const char letter = g_ascii_tolower(*unit);
    *out *= letter == 'k' ? 1e3 : letter == 'm' ? 1e6 : letter == 'g' ? 1e9 : 1;
    return HF_OK;
}

static hf_status read_size(double *out, const char *text, hf_error *error) {
    uint64_t bytes;
    if (hf_parse_bytes(&bytes, text))
        return refuse(error, QUOTED " is not a size such as 4096, 64 KiB or 1.5 GB", text);
    /* Whole bytes would turn a limit of 0.4 per request into none at all. */
    if (!split_amount(out, text, "B?")) *out = (double)bytes;
    return HF_OK;
}

/* Without a stated unit, a limit would change its meaning on the day that the service gains a work counter. */
static hf_status set_unit(json_t *rule, char **words, hf_error *error) {
    const char *metric = hf_field_text(rule, "metric");
    const bool is_rate = hf_is_rate(metric);
    if (!*words && !is_rate) return HF_OK;
    if (g_strv_length(words) != 2)
        return refuse(error, "a limit on %s must end with %s", metric,
                      is_rate ? "its unit: per second, per instance, or a work unit as in per request" : "its amount");
    if (!is_rate)
        return is_word(words[1], "instance") ? HF_OK
                                             : refuse(error, "%s is per instance, not per " QUOTED, metric, words[1]);
    const char *unit = is_word(words[1], "second") ? "second" : is_word(words[1], "instance") ? "instance" : words[1];
    json_object_set_new(rule, "per", json_string(unit));
    return HF_OK;
}

static hf_status read_limit(json_t *rule, char **words, hf_error *error) {
    const char *metric = hf_field_text(rule, "metric");
    if (!*metric) return refuse(error, "a limit needs a metric before its amount: " ANY_METRIC);
    g_autoptr(GString) amount = g_string_new(NULL);
    for (; *words && !is_word(*words, "per"); words++)
        g_string_append_printf(amount, "%s%s", amount->len ? " " : "", *words);
    if (!amount->len) return refuse(error, "a limit needs an amount, as in: limit peak_bytes 512 MiB");
    double max;
    const hf_status status = (strstr(metric, "objects") ? read_count : read_size)(&max, amount->str, error);
    if (status) return status;
    json_object_set_new(rule, "max", json_real(max));
    return set_unit(rule, words, error);
}

typedef struct {
    const char *word, *list;
    hf_status (*read_amount)(json_t *rule, char **words, hf_error *error);
    bool needs_function;
} rule_kind;

static const rule_kind KINDS[] = {{"limit", "limits", read_limit, false},
                                  {"threshold", "thresholds", read_threshold, true},
                                  {"accept", "accept", read_acceptance, true}};

/* [FUNCTION] [METRIC] AMOUNT... */
static hf_status read_rule(json_t *rule, const rule_kind *kind, char **words, hf_error *error) {
    const char *function = *words && !metric_of(*words) && !is_amount(*words) ? *words++ : NULL;
    if (function ? !*function : kind->needs_function)
        return refuse(error, "%s must be followed by a function's name, a pattern such as parse_*, or [total]",
                      kind->word);
    if (function && g_regex_match_simple("[“”„‘’]", function, 0, 0))
        return refuse(error, QUOTED " has typographic quotes; use straight ones", function);
    if (function)
        json_object_set_new(rule, "function", json_string(is_word(function, "[total]") ? "[total]" : function));
    if (metric_of(*words))
        json_object_set_new(rule, "metric", json_string(metric_of(*words++)));
    else if (*words && !is_amount(*words))
        return refuse(error, QUOTED " is neither an amount nor one of " ANY_METRIC "; quote a name that has spaces",
                      *words);
    return kind->read_amount(rule, words, error);
}

static hf_status read_line(hf_budget_file *budget, size_t *rule_count, size_t number, const char *line,
                           hf_error *error) {
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, &failure))
        return failure->code == G_SHELL_ERROR_EMPTY_STRING
                   ? HF_OK
                   : refuse(error, "a quote is not closed, or the line ends with a backslash");
    for (const rule_kind *kind = KINDS; kind < KINDS + G_N_ELEMENTS(KINDS); kind++) {
        if (!is_word(words[0], kind->word)) continue;
        if (++*rule_count > MAX_RULES)
            return hf_fail(error, HF_ERR_LIMIT, "a budget holds at most %d rules", MAX_RULES);
        json_t *rule = json_object();
        json_array_append_new(json_object_get(budget->rules, kind->list), rule);
        json_array_append_new(json_object_get(budget->lines, kind->list), json_integer((json_int_t)number));
        return read_rule(rule, kind, words + 1, error);
    }
    return refuse(error, QUOTED " is not a rule; a line starts with limit, threshold, accept or #", words[0]);
}

/* Makes each line end one \n and each other kind of space a plain one, and drops byte-order marks. */
static GString *tidy(const char *text, const char *end) {
    GString *out = g_string_new(NULL);
    for (const char *at = text; at < end; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if (character == 0xfeff || (at[0] == '\r' && at[1] == '\n')) continue;
        const bool ends_line = character == '\r' || character == '\n';
        g_string_append_unichar(out, ends_line ? '\n' : g_unichar_isspace(character) ? ' ' : character);
    }
    return out;
}

static hf_status read_text(hf_budget_file *budget, const char *text, size_t size_bytes, hf_error *error) {
    const char *path = budget->path;
    const char *valid_end;
    const bool is_utf8 = g_utf8_validate_len(text, size_bytes, &valid_end);
    g_autoptr(GString) lines = tidy(text, valid_end);
    /* More likely cut short than meant, and the limits that it lost would pass unchecked. */
    if (is_utf8 && !lines->str[strspn(lines->str, " \n")])
        return refuse(error, "%s is empty; a budget without rules must hold a comment", path);
    size_t number = 1, rule_count = 0;
    for (char *rest = lines->str; rest; number++) {
        const char *line = strsep(&rest, "\n");
        if (!rest && !is_utf8) return refuse(error, "%s:%zu: this is not UTF-8 text; save it as UTF-8", path, number);
        hf_error why;
        const hf_status status = read_line(budget, &rule_count, number, line, &why);
        if (status) return hf_fail(error, status, "%s:%zu: %s", path, number, why.message);
    }
    return HF_OK;
}

hf_status hf_budget_file_read(hf_budget_file *budget, const char *path, hf_error *error) {
    FILE *file = fopen(path, "re");
    if (!file) return hf_fail(error, HF_ERR_IO, "cannot open the budget %s: %s", path, g_strerror(errno));
    g_autofree char *text = g_malloc0(MAX_FILE_BYTES + 1);
    const size_t size_bytes = fread(text, 1, MAX_FILE_BYTES + 1, file);
    const int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause) return hf_fail(error, HF_ERR_IO, "cannot read the budget %s: %s", path, g_strerror(cause));
    if (size_bytes > MAX_FILE_BYTES)
        return hf_fail(error, HF_ERR_LIMIT, "the budget %s is larger than %s", path,
                       hf_format_bytes(MAX_FILE_BYTES).text);
    *budget = (hf_budget_file){path, json_pack("{s[] s[] s[]}", KINDS[0].list, KINDS[1].list, KINDS[2].list), NULL};
    budget->lines = json_deep_copy(budget->rules);
    return read_text(budget, text, size_bytes, error);
}

void hf_budget_file_fini(hf_budget_file *budget) {
    json_decref(budget->rules);
    json_decref(budget->lines);
}

void hf_budget_file_locate(const hf_budget_file *budget, hf_error *error) {
    g_auto(GStrv) parts = g_regex_split_simple("^budget: (\\w+)\\[(\\d+)]([ .])", error->message, G_REGEX_RAW, 0);
    if (g_strv_length(parts) != 5) return;
    const json_t *line = json_array_get(json_object_get(budget->lines, parts[1]), g_ascii_strtoull(parts[2], NULL, 10));
    if (line)
        hf_error_set(error, "%s:%d: the rule%s %s", budget->path, (int)json_integer_value(line),
                     *parts[3] == '.' ? "'s" : "", parts[4]);
}
