#include "cli/complaints.h"

#include <inttypes.h>

#include "cli/command.h"

enum { NAMED_LINES = 20 };

const char *hf_input_name(const char *path) { return strcmp(path, "-") == 0 ? "stdin" : path; }

static void report(void *context, uint64_t line, const char *why) {
    const hf_file_complaints *self = context;
    if (self->complaints.count <= NAMED_LINES)
        hf_say("warning: %s: skipped line %" PRIu64 ": %s", self->name, line, why);
    if (self->complaints.count == NAMED_LINES + 1) hf_say("warning: %s: more bad lines are only counted", self->name);
}

void hf_file_complaints_init(hf_file_complaints *out, const char *path) {
    *out = (hf_file_complaints){{.report = report, .context = out}, hf_input_name(path)};
}
