#include <math.h>

#include "cli/ask.h"
#include "cli/table.h"
#include "present/fields.h"

/* Those that have no column. `exe` counts only where it says more than the service's name. */
static GString *other_labels(json_t *labels) {
    GString *text = g_string_new(NULL);
    const char *name;
    json_t *value;
    json_object_foreach(labels, name, value) {
        if (g_strv_contains((const char *[]){"service", "version", "host", NULL}, name)) continue;
        if (g_str_equal(name, "exe") && json_equal(value, json_object_get(labels, "service"))) continue;
        g_string_append_printf(text, "%s%s=%s", text->len ? "," : "", name, hf_field_text(labels, name));
    }
    return text;
}

static void add_bytes(hf_text_table *table, const json_t *object, const char *key) {
    const double bytes = hf_field_number(object, key);
    hf_text_table_add(table, "%s", isnan(bytes) ? "" : hf_format_bytes(bytes).text);
}

static void add_instance(hf_text_table *table, const json_t *instance) {
    json_t *labels = json_object_get(instance, "labels"), *reading = json_object_get(instance, "reading");
    g_autoptr(GString) others = other_labels(labels);
    hf_text_table_add(table, "%s", hf_field_text(instance, "id"));
    hf_text_table_add(table, "%s", hf_field_text(labels, "service"));
    hf_text_table_add(table, "%s", hf_field_text(labels, "version"));
    hf_text_table_add(table, "%s", hf_field_text(labels, "host"));
    const double pid = hf_field_number(instance, "pid"), age_s = hf_field_number(instance, "age_seconds");
    hf_text_table_add(table, "%.0d", isnan(pid) ? 0 : (int)pid);
    hf_text_table_add(table, "%s", hf_field_text(instance, "state"));
    hf_text_table_add(table, "%s", isnan(age_s) ? "" : hf_format_duration(age_s).text);
    add_bytes(table, reading, "live_bytes");
    add_bytes(table, instance, "peak_bytes");
    add_bytes(table, reading, "rss_bytes");
    hf_text_table_add(table, "%s", others->str);
}

static void print(const json_t *answer) {
    const json_t *instances = json_object_get(answer, "instances");
    if (!json_array_size(instances)) {
        hf_say("no selected instance is in that state");
        return;
    }
    g_autoptr(hf_text_table) table = hf_text_table_of("INSTANCE", "SERVICE", "VERSION", "HOST", ">PID", "STATE", ">AGE",
                                                      ">LIVE", ">PEAK", ">RSS", "LABELS");
    for (size_t i = 0; i < json_array_size(instances); i++) add_instance(table, json_array_get(instances, i));
    hf_text_table_print(table);
    hf_print_omitted(answer, "older instance");
    for (size_t i = 0; i < json_array_size(instances); i++) {
        const json_t *instance = json_array_get(instances, i);
        const char *warning = hf_field_text(instance, "warning");
        if (*warning) hf_say("warning: instance %s: %s", hf_field_text(instance, "id"), warning);
    }
}

static int run(const hf_arguments *arguments) {
    static const char *const DEFAULTS[][2] = {{"limit", "100"}, {"readings", "on"}, {0}};
    return hf_ask(arguments, &(hf_question){"/api/v1/instances", DEFAULTS, print, .may_be_empty = true});
}

static const hf_option OPTIONS[] = {
    {"state", "STATE", "Only those that are running, exited, lost or imported", .is_parameter = true},
    {"limit", "N", "Show the newest N (default: 100; in JSON, all)", .is_parameter = true},
    {0}};

const hf_command hf_command_instances = {
    "instances",
    "[SELECTOR]",
    "List the processes that have reported, the newest first",
    "LIVE and RSS are an instance's last reading in the range; PEAK is of its whole\n"
    "life. To look into one, select it: heapfleet top '{instance=\"ID\"}'.\n\n"
    "Example:\n"
    "  heapfleet instances checkout --state running",
    .options = HF_OPTIONS(OPTIONS, hf_range_options, hf_json_options, hf_client_options),
    .max_operands = 1,
    .run = run,
};
