#include "present/report.h"

#include "present/text.h"

enum { LABEL_COLUMNS = 8, MAX_LISTED_INSTANCES = 6, MAX_LISTED_FRAMES = 12 };

static void append_line(GString *out, const char *indent, const char *label, const char *text) {
    g_autofree char *printable = hf_text_printable(text);
    g_string_append_printf(out, "%s%-*s%s\n", indent, LABEL_COLUMNS, label, printable);
}

/* Of a long list only the two ends, since one host that stands out is what a reader looks for. */
static void append_instances(GString *out, const char *indent, const char *label, const json_t *row, const char *side) {
    const json_t *instances = json_object_get(json_object_get(row, "instances"), side);
    const size_t count = json_array_size(instances);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (i) g_string_append(text, ", ");
        if (count > MAX_LISTED_INSTANCES && i == MAX_LISTED_INSTANCES / 2) {
            i = count - MAX_LISTED_INSTANCES / 2;
            g_string_append(text, "..., ");
        }
        const json_t *instance = json_array_get(instances, i);
        g_string_append(text, hf_format_metric(hf_field_text(row, "metric"), hf_field_number(instance, "value")).text);
        const char *host = hf_field_text(instance, "host");
        if (*host) g_string_append_printf(text, " (%s)", host);
    }
    if (count) append_line(out, indent, label, text->str);
}

static void append_stack(GString *out, const char *indent, const json_t *row) {
    const json_t *frames = json_object_get(json_object_get(row, "stack"), "frames");
    const size_t count = json_array_size(frames);
    for (size_t i = 0; i < MIN(count, MAX_LISTED_FRAMES); i++) {
        const json_t *frame = json_array_get(frames, i);
        g_autofree char *location = hf_describe_location(frame);
        g_autofree char *text = g_strjoin("  ", hf_field_text(frame, "name"), location, NULL);
        append_line(out, indent, i ? "" : "Stack", text);
    }
    if (count > MAX_LISTED_FRAMES) {
        g_autofree char *rest = g_strdup_printf("... and %zu more", count - MAX_LISTED_FRAMES);
        append_line(out, indent, "", rest);
    }
}

void hf_report_evidence(GString *out, const json_t *row, const char *indent, GHashTable *shown_stacks) {
    g_autoptr(GArray) facts = hf_row_facts(row);
    for (guint i = 0; i < facts->len; i++) {
        const hf_fact *fact = &g_array_index(facts, hf_fact, i);
        append_line(out, indent, fact->label, fact->text);
    }
    append_instances(out, indent, "Base", row, "base");
    append_instances(out, indent, "Head", row, "head");
    const size_t stack_start = out->len;
    append_stack(out, indent, row);
    if (!shown_stacks || out->len == stack_start) return;
    const char *earlier = g_hash_table_lookup(shown_stacks, out->str + stack_start);
    if (!earlier) {
        g_hash_table_insert(shown_stacks, g_strdup(out->str + stack_start), hf_describe_row(row));
        return;
    }
    g_autofree char *reference = g_strconcat("as for ", earlier, NULL);
    g_string_truncate(out, stack_start);
    append_line(out, indent, "Stack", reference);
}
