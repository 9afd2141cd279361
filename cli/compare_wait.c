#include "cli/compare_wait.h"

#include <inttypes.h>

#include "base/clock.h"
#include "present/fields.h"

hf_status hf_compare_ask(json_t **out, hf_client *client, const GString *parameters, hf_error *error) {
    static const char *const VERDICTS[] = {"regression", "improvement", "no_change", "inconclusive", NULL};
    json_auto_t *answer = NULL;
    const hf_status status = hf_client_get(&answer, client, "/api/v1/compare", parameters, error);
    if (status) return status;
    if (!g_strv_contains(VERDICTS, hf_field_text(answer, "verdict")))
        return hf_fail(error, HF_ERR_MISMATCH, "the server's answer has no verdict that this version knows");
    *out = json_incref(answer);
    return HF_OK;
}

static hf_status take_look(json_t **out, hf_client *client, const GString *parameters, int64_t look, hf_error *error) {
    g_autoptr(GString) numbered = g_string_new(parameters->str);
    g_string_append_printf(numbered, "&look=%" PRId64, look);
    return hf_compare_ask(out, client, numbered, error);
}

/* A server that has never answered is more likely a wrong address than a restart. */
static bool may_pass(hf_status status, bool has_answered) {
    return status == HF_ERR_NOT_FOUND || status == HF_ERR_FULL || (status == HF_ERR_IO && has_answered);
}

static void tell(char **last_told, const char *state) {
    if (g_strcmp0(*last_told, state) != 0) hf_say("waiting: %s", state);
    g_free(*last_told);
    *last_told = g_strdup(state);
}

hf_status hf_compare_wait(json_t **out, hf_client *client, const GString *parameters, const hf_wait_plan *plan,
                          hf_error *error) {
    const int64_t start_ns = hf_clock_mono_ns();
    g_autofree char *last_told = NULL;
    bool has_answered = false;
    for (int64_t look = plan->first_look;;) {
        json_auto_t *answer = NULL;
        hf_error why;
        const hf_status status = take_look(&answer, client, parameters, look, &why);
        const int64_t left_ns = plan->timeout_ns - (hf_clock_mono_ns() - start_ns);
        if (!status && (left_ns <= 0 || !hf_field_is(answer, "verdict", "inconclusive"))) {
            *out = json_incref(answer);
            return HF_OK;
        }
        if (status && !may_pass(status, has_answered)) return hf_fail(error, status, "%s", why.message);
        if (status && left_ns <= 0)
            return hf_fail(error, status, "after waiting %s: %s",
                           hf_format_duration((double)plan->timeout_ns / HF_NS_PER_S).text, why.message);
        tell(&last_told, status ? why.message : hf_field_text(answer, "reason"));
        has_answered = true;
        /* Only an answer could have been a false alarm, so only an answer uses up a look. */
        look += !status;
        g_usleep((gulong)(MIN(plan->interval_ns, left_ns) / 1000));
    }
}
