#include "cli/serve_bounds.h"

#include "base/clock.h"
#include "base/units.h"

#define KEEP_PUSHES "6h"
#define KEEP_MINUTES "3d"
#define KEEP_HOURS "5w"
#define KEEP_DAYS "400d"
#define MAX_SERVICES "10000"
#define MAX_INSTANCES "1000000"
#define MAX_STACKS "1000000"

enum { LEAST_DISK_BYTES = 1 << 20 };
/* The last hour's instances cannot be dropped, and their roll-ups come after they were admitted. A brief one takes
 * about 800 bytes, so a burst of them stops at under half of the disk. */
enum { DISK_BYTES_PER_INSTANCE = 2048 };

const hf_option hf_bounds_options[] = {
    {"keep-pushes", "DURATION", .help = "Keep single pushes this long, or `forever` (default: " KEEP_PUSHES ")"},
    {"keep-minutes", "DURATION", .help = "Keep roll-ups of minutes (default: " KEEP_MINUTES ")"},
    {"keep-hours", "DURATION", .help = "Keep roll-ups of hours (default: " KEEP_HOURS ")"},
    {"keep-days", "DURATION", .help = "Keep anything at all (default: " KEEP_DAYS ")"},
    {"max-disk", "SIZE", .help = "Drop the oldest fine detail to stay within it (default: none)"},
    {"max-services", "N", .help = "Services that are stored (default: " MAX_SERVICES ")"},
    {"max-instances", "N",
     .help = "Stored instances of each service (default: " MAX_INSTANCES ", or fewer to fit --max-disk)"},
    {"max-stacks", "N", .help = "New stacks of each service in a day (default: " MAX_STACKS ")"},
    {0}};

static int read_keep(int64_t *out_ms, const hf_arguments *arguments, const char *name, const char *usual) {
    const char *text = hf_argument(arguments, name) ? hf_argument(arguments, name) : usual;
    int64_t keep_ns = 0;
    /* A bare number would be seconds, and `--keep-days 30` would then delete nearly everything. */
    const bool has_unit = *text && g_ascii_isalpha(text[strlen(text) - 1]);
    if (g_ascii_strcasecmp(text, "forever") != 0 &&
        (!has_unit || hf_parse_duration(&keep_ns, text) || keep_ns < HF_NS_PER_MS))
        return hf_refuse("--%s is %s; it needs a duration with its unit, such as %s, or `forever`", name, text, usual);
    *out_ms = keep_ns / HF_NS_PER_MS;
    return 0;
}

static int read_count(uint64_t *out, const hf_arguments *arguments, const char *name, const char *usual) {
    const char *text = hf_argument(arguments, name) ? hf_argument(arguments, name) : usual;
    if (g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, out, NULL)) return 0;
    return hf_refuse("--%s is %s; it needs a whole number from 1 to %u", name, text, UINT32_MAX);
}

int hf_read_bounds(hf_bounds *out, const hf_arguments *arguments) {
    const char *disk = hf_argument(arguments, "max-disk");
    if (disk && (hf_parse_bytes(&out->disk_bytes, disk) || out->disk_bytes < LEAST_DISK_BYTES))
        return hf_refuse("--max-disk is %s; it needs a size of 1MiB or more, such as 200GiB", disk);
    const bool has_failed = read_keep(&out->keep_ms[HF_LEVEL_PUSH], arguments, "keep-pushes", KEEP_PUSHES) ||
                            read_keep(&out->keep_ms[HF_LEVEL_MINUTE], arguments, "keep-minutes", KEEP_MINUTES) ||
                            read_keep(&out->keep_ms[HF_LEVEL_HOUR], arguments, "keep-hours", KEEP_HOURS) ||
                            read_keep(&out->keep_ms[HF_LEVEL_DAY], arguments, "keep-days", KEEP_DAYS) ||
                            read_count(&out->services, arguments, "max-services", MAX_SERVICES) ||
                            read_count(&out->instances, arguments, "max-instances", MAX_INSTANCES) ||
                            read_count(&out->new_stacks, arguments, "max-stacks", MAX_STACKS);
    if (disk && !hf_argument(arguments, "max-instances"))
        out->instances = MIN(out->instances, out->disk_bytes / DISK_BYTES_PER_INSTANCE);
    return has_failed ? HF_EXIT_ERROR : 0;
}
