/* The settings that name a process: its service, version and labels. */
#include "probe/settings.h"

#include <string.h>
#include <sys/utsname.h>

#include "probe/modules.h"

enum { SHORT_BUILD_ID_BYTES = 6 };

#define BLANKS " \t\r\n"

typedef struct {
    const char *start;
    size_t length;
} span;

static span span_of(const char *text) { return (span){text, strlen(text)}; }

static span trim(span text) {
    for (; text.length && strchr(BLANKS, *text.start); text.length--) text.start++;
    while (text.length && strchr(BLANKS, text.start[text.length - 1])) text.length--;
    return text;
}

/* False if it had to be cut. */
static bool copy(char *out, size_t room_bytes, span text) {
    const size_t length = text.length < room_bytes ? text.length : room_bytes - 1;
    memcpy(out, text.start, length);
    out[length] = '\0';
    return length == text.length;
}

/* Leaves `out` as it is if the variable is unset or blank. */
static hf_status load_name(char out[HF_MAX_LABEL_VALUE_BYTES + 1], const char *variable, hf_error *error) {
    const char *text = hf_setting(variable);
    const span name = trim(span_of(text ? text : ""));
    if (!name.length || copy(out, HF_MAX_LABEL_VALUE_BYTES + 1, name)) return HF_OK;
    return hf_fail(error, HF_ERR_MALFORMED, "%s is over %d bytes long", variable, HF_MAX_LABEL_VALUE_BYTES);
}

static hf_status add_label(hf_ledger_description *description, span item, hf_error *error) {
    const char *equals = memchr(item.start, '=', item.length);
    const int shown = item.length < 80 ? (int)item.length : 80;
    if (!equals)
        return hf_fail(error, HF_ERR_MALFORMED, "HEAPFLEET_LABELS has \"%.*s\", not name=value", shown, item.start);
    const size_t name_length = (size_t)(equals - item.start);
    hf_ledger_label label = {0};
    if (!copy(label.name, sizeof label.name, trim((span){item.start, name_length})) ||
        !copy(label.value, sizeof label.value, trim((span){equals + 1, item.length - name_length - 1})))
        return hf_fail(error, HF_ERR_MALFORMED,
                       "HEAPFLEET_LABELS has \"%.*s\": a name may be %d bytes long and a value %d", shown, item.start,
                       HF_MAX_LABEL_NAME_BYTES, HF_MAX_LABEL_VALUE_BYTES);
    if (!hf_ledger_is_label_name(label.name) || strcmp(label.name, "exe") == 0)
        return hf_fail(error, HF_ERR_MALFORMED,
                       "HEAPFLEET_LABELS has the name \"%s\": names match [a-zA-Z_][a-zA-Z0-9_]*, and service, "
                       "version, instance and exe are reserved",
                       label.name);
    if (strcmp(label.name, "host") == 0) {
        description->labels[0] = label;
        return HF_OK;
    }
    for (uint32_t i = 0; i < description->label_count; i++)
        if (strcmp(description->labels[i].name, label.name) == 0)
            return hf_fail(error, HF_ERR_MALFORMED, "HEAPFLEET_LABELS has \"%s\" twice", label.name);
    if (description->label_count == HF_MAX_LABELS)
        return hf_fail(error, HF_ERR_MALFORMED, "HEAPFLEET_LABELS has more than %d labels", HF_MAX_LABELS - 2);
    description->labels[description->label_count++] = label;
    return HF_OK;
}

static hf_status load_labels(hf_ledger_description *description, const char *executable, hf_error *error) {
    struct utsname system = {0};
    uname(&system);
    hf_ledger_label *host = &description->labels[0], *exe = &description->labels[1];
    *host = (hf_ledger_label){.name = "host"};
    *exe = (hf_ledger_label){.name = "exe"};
    copy(host->value, sizeof host->value, span_of(system.nodename));
    copy(exe->value, sizeof exe->value, span_of(executable));
    description->label_count = 2;

    for (const char *next = hf_setting("HEAPFLEET_LABELS"); next && *next; next += *next == ',') {
        const span item = {next, strcspn(next, ",")};
        const hf_status status = trim(item).length ? add_label(description, trim(item), error) : HF_OK;
        if (status) return status;
        next += item.length;
    }
    return HF_OK;
}

hf_status hf_settings_load_names(hf_error *error) {
    hf_ledger_description *description = &hf_settings.description;
    hf_ledger_module_entry *executable = &hf_settings.executable;
    hf_module_describe_executable(executable);
    const char *slash = strrchr(executable->path, '/'), *name = slash ? slash + 1 : executable->path;
    copy(description->service, sizeof description->service, span_of(name));
    if (executable->build_id_bytes)
        hf_hex(description->version, executable->build_id, SHORT_BUILD_ID_BYTES);
    else
        copy(description->version, sizeof description->version, span_of("unknown"));

    const char *service_variable = hf_setting("HEAPFLEET_SERVICE") ? "HEAPFLEET_SERVICE" : "OTEL_SERVICE_NAME";
    hf_status status = load_name(description->service, service_variable, error);
    if (!status) status = load_name(description->version, "HEAPFLEET_VERSION", error);
    return status ? status : load_labels(description, name, error);
}
