#include "formats/folded.h"

#include "formats/sites.h"
#include "formats/text.h"

/* The start of the number that ends the line, or NULL. */
static const char *find_value(const char *line, const char *end) {
    while (end > line && g_ascii_isspace(end[-1])) end--;
    const char *start = end;
    while (start > line && !g_ascii_isspace(start[-1])) start--;
    if (start == end || !g_ascii_isdigit(start[*start == '-'])) return NULL;
    char *parsed;
    g_ascii_strtod(start, &parsed);
    return parsed == end && start + strspn(start, "0123456789.eE+-") == end ? start : NULL;
}

static bool recognizes(const hf_input *input) {
    for (const char *line = input->data, *end; *line; line = end + strspn(end, "\r\n")) {
        end = line + strcspn(line, "\r\n");
        if (memchr(line, ';', (size_t)(end - line)) && find_value(line, end)) return true;
    }
    return false;
}

static hf_status add_line(hf_reading *out, GPtrArray *stack, const hf_text *text, hf_error *error) {
    char *line = text->line, *number = (char *)find_value(line, line + strlen(line));
    if (!number) return hf_text_fail(text, error, "it does not end with a count, as folded stacks do");
    const double value = g_ascii_strtod(number, NULL);
    *number = '\0';
    g_ptr_array_set_size(stack, 0);
    for (char *end = number; end;) {
        end = memrchr(line, ';', (size_t)(end - line));
        char *name = g_strstrip(end ? end + 1 : line);
        if (end) *end = '\0';
        if (*name) g_ptr_array_add(stack, (void *)hf_reading_locate_frame(out, name, "", 0));
    }
    hf_record record = {.stack = hf_reading_stack(out, (const hf_location *const *)stack->pdata, stack->len)};
    *(out->metric == HF_PEAK_BYTES     ? &record.peak
      : hf_metric_is_live(out->metric) ? &record.live
                                       : &record.allocated) =
        hf_metric_is_objects(out->metric) ? hf_tally_exact(0, value) : hf_tally_exact(value, 0);
    return hf_reading_add(out, &record, error) ? hf_text_fail(text, error, "%s", error->message) : HF_OK;
}

static hf_status read_folded(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    (void)complaints;
    if (!out->has_metric)
        return hf_fail(error, HF_ERR_MALFORMED,
                       "folded stacks do not say what they count; give the metric (--metric, or `metric`): "
                       "alloc_bytes, alloc_objects, live_bytes, live_objects or peak_bytes");
    g_auto(hf_text) text;
    hf_text_init(&text, input);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    hf_status status = hf_text_next(&text, error);
    if (!status && !text.line) return hf_fail(error, HF_ERR_NOT_FOUND, "it has no stacks");
    while (!status && text.line && !(status = add_line(out, stack, &text, error))) status = hf_text_next(&text, error);
    if (!status) hf_reading_finish(out, &(hf_source){.metrics = HF_HAS(out->metric)});
    return status;
}

const hf_reader hf_reader_folded = {"folded", recognizes, read_folded};
