#include "formats/folded.h"

#include "formats/sites.h"
#include "formats/source_line.h"
#include "formats/text.h"

typedef struct {
    hf_reading *out;
    hf_complaints *complaints;
    hf_text text;
    GPtrArray *stack;
    uint64_t count, with_two_values;
} folded;

/* The start of the number that ends the text, or NULL. */
static const char *find_value(const char *line, const char *end) {
    while (end > line && g_ascii_isspace(end[-1])) end--;
    const char *start = end;
    while (start > line && !g_ascii_isspace(start[-1])) start--;
    if (start == end || !g_ascii_isdigit(start[*start == '-']) || start + strspn(start, "0123456789.eE+-") != end)
        return NULL;
    char *parsed;
    g_ascii_strtod(start, &parsed);
    return parsed == end ? start : NULL;
}

/* From the first stack of several frames on, most lines must be stacks. */
static bool recognizes(const hf_input *input) {
    size_t stacks = 0, others = 0;
    for (const char *line = input->data, *end; *line; line = end + strspn(end, "\r\n")) {
        end = line + strcspn(line, "\r\n");
        const bool has_frames = memchr(line, ';', (size_t)(end - line));
        if (find_value(line, end))
            stacks += stacks || has_frames;
        else if (*end)
            others += stacks && *line != '#';
    }
    return stacks > others;
}

static uint64_t make_stack(folded *self, char *frames) {
    g_ptr_array_set_size(self->stack, 0);
    for (char *end = frames + strlen(frames); end && self->stack->len <= HF_MAX_STACK_DEPTH;) {
        end = memrchr(frames, ';', (size_t)(end - frames));
        const hf_frame frame = hf_frame_parse(g_strstrip(end ? end + 1 : frames));
        if (end) *end = '\0';
        if (*frame.function)
            g_ptr_array_add(self->stack,
                            (void *)hf_reading_locate_frame(self->out, frame.function, frame.file, frame.line));
    }
    return hf_reading_stack(self->out, (const hf_location *const *)self->stack->pdata, self->stack->len);
}

static hf_status add_line(folded *self, hf_error *error) {
    char *line = self->text.line, *number = (char *)find_value(line, line + strlen(line));
    if (*line == '#' && (!number || !strchr(line, ';'))) return HF_OK;
    if (!number && !self->count && !strchr(line, ';')) {
        hf_complain(self->complaints, self->text.number, "it comes before the stacks, and is not one");
        return HF_OK;
    }
    if (!number) return hf_text_fail(&self->text, error, "it does not end with a plain number, as a folded stack does");
    const double value = g_ascii_strtod(number, NULL);
    self->count++;
    self->with_two_values += strchr(line, ';') && find_value(line, number);
    *number = '\0';

    const hf_metric metric = self->out->metric;
    hf_record record = {.stack = make_stack(self, line)};
    hf_tally *part = metric == HF_PEAK_BYTES     ? &record.peak
                     : hf_metric_is_live(metric) ? &record.live
                                                 : &record.allocated;
    *part = hf_metric_is_objects(metric) ? hf_tally_exact(0, value) : hf_tally_exact(value, 0);
    return hf_reading_add(self->out, &record, error) ? hf_text_fail(&self->text, error, "%s", error->message) : HF_OK;
}

static hf_status read_folded(hf_reading *out, hf_input *input, hf_complaints *complaints, hf_error *error) {
    if (!out->has_metric)
        return hf_fail(
            error, HF_ERR_MALFORMED,
            "folded stacks do not say what they count; give --metric (in the API, `metric`): " HF_METRIC_LIST);
    folded self = {out, complaints, .stack = g_ptr_array_new()};
    hf_text_init(&self.text, input);
    hf_status status = HF_OK;
    while (!status && !(status = hf_text_next(&self.text, error)) && self.text.line) status = add_line(&self, error);
    hf_text_fini(&self.text);
    g_ptr_array_unref(self.stack);
    if (status) return status;
    if (!self.count)
        return hf_fail(error, HF_ERR_NOT_FOUND, "no line of it is a folded stack, such as \"main;parse 4096\"");
    if (self.count > 1 && self.with_two_values == self.count)
        return hf_fail(
            error, HF_ERR_MALFORMED,
            "every line ends with two numbers, as difffolded.pl writes them; import the two profiles instead");
    hf_reading_finish(out, &(hf_source){.metrics = HF_HAS(out->metric)});
    return HF_OK;
}

const hf_reader hf_reader_folded = {"folded", recognizes, read_folded};
