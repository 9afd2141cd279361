#include "ingest/upkeep.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/units.h"
#include "store/retention.h"

/* A level overstays by at most this part of its time. */
enum { PASSES_PER_KEEP = 24 };
static const int64_t SHORTEST_PAUSE_NS = 100 * HF_NS_PER_MS, LONGEST_PAUSE_NS = 600 * HF_NS_PER_S;
static const int64_t PRESSED_PAUSE_NS = HF_NS_PER_S, RETRY_NS = 30 * HF_NS_PER_S, LOG_EVERY_NS = 60 * HF_NS_PER_S;

struct hf_upkeep {
    hf_store *store;
    hf_bounds bounds;
    hf_ingest_health *health;
    hf_retention *retention;
    int64_t pause_ns, due_ns, last_ns;
    int64_t quiet_until_ns[HF_LEVEL_COUNT];
};

static void tell(void *context, const char *service, hf_level level, int64_t due_ms, hf_drop_cause cause) {
    static const char *const WHAT[] = {"single pushes", "minutes", "hours", "all data"};
    hf_upkeep *upkeep = context;
    upkeep->health->squeezes[level]++;
    if (hf_clock_mono_ns() < upkeep->quiet_until_ns[level]) return;
    upkeep->quiet_until_ns[level] = hf_clock_mono_ns() + LOG_EVERY_NS;
    g_autofree char *whose = service ? g_strescape(service, NULL) : g_strdup("every service");
    fprintf(stderr, "heapfleet: to stay within %s, dropping %s of %s older than %s\n",
            cause == HF_DROP_FOR_DISK ? "--max-disk" : "--max-instances", WHAT[level], whose,
            hf_format_duration((double)(hf_clock_unix_ms() - due_ms) / 1000).text);
}

hf_upkeep *hf_upkeep_new(hf_store *store, hf_writer *writer, const hf_bounds *bounds, hf_ingest_health *health) {
    hf_upkeep *upkeep = g_new(hf_upkeep, 1);
    *upkeep = (hf_upkeep){store, *bounds, health, hf_retention_new(writer, tell, upkeep), .pause_ns = LONGEST_PAUSE_NS};
    hf_writer_set_bounds(writer, bounds);
    for (hf_level level = 0; level < HF_LEVEL_COUNT; level++)
        if (bounds->keep_ms[level])
            upkeep->pause_ns =
                CLAMP(bounds->keep_ms[level] / PASSES_PER_KEEP * HF_NS_PER_MS, SHORTEST_PAUSE_NS, upkeep->pause_ns);
    return upkeep;
}

void hf_upkeep_free(hf_upkeep *upkeep) {
    hf_retention_free(upkeep->retention);
    g_free(upkeep);
}

int64_t hf_upkeep_due_ns(const hf_upkeep *upkeep) { return upkeep->due_ns; }

void hf_upkeep_hasten(hf_upkeep *upkeep) { upkeep->due_ns = MIN(upkeep->due_ns, upkeep->last_ns + PRESSED_PAUSE_NS); }

void hf_upkeep_measure(hf_upkeep *upkeep) {
    const uint64_t percent_bytes = upkeep->bounds.disk_bytes / 100;
    hf_store_size size;
    if (!percent_bytes || hf_store_read_size(&size, upkeep->store, NULL)) return;
    if (size.held_bytes > HF_DISK_SQUEEZE_PERCENT * percent_bytes) hf_upkeep_hasten(upkeep);
    const bool is_full = size.held_bytes > HF_DISK_FULL_PERCENT * percent_bytes;
    if (is_full != upkeep->health->is_full)
        fputs(is_full ? "heapfleet: the store is at its --max-disk, so pushes wait until there is room\n"
                      : "heapfleet: the store has room again\n",
              stderr);
    upkeep->health->is_full = is_full;
}

void hf_upkeep_run(hf_upkeep *upkeep, int64_t now_ms) {
    const int64_t began_ns = hf_clock_mono_ns();
    if (!now_ms) upkeep->due_ns = began_ns + SHORTEST_PAUSE_NS;
    if (began_ns < upkeep->due_ns) return;
    bool more;
    hf_error error;
    const hf_status status = hf_retention_step(&more, upkeep->retention, now_ms, &error);
    upkeep->last_ns = hf_clock_mono_ns();
    /* Resting as long as it worked leaves pushes at least half of the writer's time. */
    upkeep->due_ns = upkeep->last_ns + (status ? RETRY_NS : more ? upkeep->last_ns - began_ns : upkeep->pause_ns);
    if (!status) return;
    upkeep->health->failed_retentions++;
    upkeep->last_ns = upkeep->due_ns;
    fprintf(stderr, "heapfleet: cannot remove old data: %s\n", error.message);
}
