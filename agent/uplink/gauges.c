#include "uplink/gauges.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "uplink/descriptors.h"

enum { TEXT_BYTES = 8192 };
static const uint64_t NO_LIMIT_BYTES = UINT64_C(1) << 62; /* Version 1 spells "no limit" as a number above this. */

typedef struct {
    const char *member, *mount, *limit, *usage, *droppable;
} cgroup_version;

/* Version 1 comes first: where both are mounted, it has the memory controller. */
static const cgroup_version VERSIONS[] = {
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "\ntotal_inactive_file "},
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\ninactive_file "},
};

/* Empty if the file cannot be read. */
static const char *read_open(char text[TEXT_BYTES], int fd) {
    const ssize_t got = fd < 0 ? 0 : pread(fd, text, TEXT_BYTES - 1, 0);
    text[MAX(got, 0)] = '\0';
    return text;
}

static const char *read_text(char text[TEXT_BYTES], const char *directory, const char *name) {
    g_autofree char *path = g_strconcat(directory, "/", name, NULL);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    read_open(text, fd);
    if (fd >= 0) close(fd);
    return text;
}

static void close_held(int *fd) {
    if (*fd >= 0) close(*fd);
    *fd = -1;
}

void hf_gauge_files_close(hf_gauge_files *files) {
    close_held(&files->statm_fd);
    close_held(&files->cgroup_fd);
}

static void read_held(char text[TEXT_BYTES], int *fd, const char *root, uint32_t pid, const char *name) {
    if (*read_open(text, *fd)) return;
    close_held(fd);
    g_autofree char *path = g_strdup_printf("%s/proc/%u/%s", root, pid, name);
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    read_open(text, *fd);
    if (!hf_descriptor_can_stay(*fd)) close_held(fd);
}

/* The number that follows `prefix` in the file. */
static uint64_t read_number(const char *directory, const char *name, const char *prefix) {
    char text[TEXT_BYTES];
    const char *found = strstr(read_text(text, directory, name), prefix);
    return found ? strtoull(found + strlen(prefix), NULL, 10) : 0;
}

static uint64_t read_used(const cgroup_version *version, const char *directory) {
    const uint64_t usage = read_number(directory, version->usage, "");
    return usage - MIN(usage, read_number(directory, "memory.stat", version->droppable));
}

/* Walks up to the mount. In a container that may be the host's own cgroup, with none of the levels of `path` there. */
static hf_gauges read_cgroup(const char *root, const cgroup_version *version, const char *path) {
    g_autofree char *directory = g_strdup_printf("%s%s%.*s", root, version->mount, (int)strcspn(path, "\n"), path);
    char *const below_mount = directory + strlen(root) + strlen(version->mount);
    hf_gauges gauges = {0};
    for (char *end = strchr(directory, '\0'); end; end = strrchr(below_mount, '/')) {
        *end = '\0';
        const uint64_t limit = read_number(directory, version->limit, "");
        const bool is_lowest =
            limit && limit < (gauges.memory_limit_bytes ? gauges.memory_limit_bytes : NO_LIMIT_BYTES);
        if (is_lowest) gauges.memory_limit_bytes = limit;
        if (is_lowest || !gauges.memory_used_bytes) gauges.memory_used_bytes = read_used(version, directory);
    }
    return gauges;
}

static hf_gauges read_membership(const char *root, const char *membership) {
    for (const cgroup_version *version = VERSIONS; version < VERSIONS + G_N_ELEMENTS(VERSIONS); version++) {
        const char *found = strstr(membership, version->member);
        if (!found) continue;
        /* A path that climbs is outside our cgroup namespace: the levels that we see are not the host's. */
        const char *path = found + strlen(version->member);
        return g_str_has_prefix(path, "/..") ? (hf_gauges){0} : read_cgroup(root, version, path);
    }
    return (hf_gauges){0};
}

/* The file has pages: all, the resident ones, and those of them that are backed by a file or shared. */
static void read_resident(hf_gauges *out, const char *statm) {
    char *at = strchrnul(statm, ' ');
    out->rss_bytes = strtoull(at, &at, 10) * (uint64_t)getpagesize();
    const uint64_t shared_bytes = strtoull(at, NULL, 10) * (uint64_t)getpagesize();
    out->rss_anonymous_bytes = out->rss_bytes - MIN(out->rss_bytes, shared_bytes);
}

hf_gauges hf_gauges_read(hf_gauge_files *files, const char *root, uint32_t pid, int64_t max_age_ns) {
    static char last_membership[TEXT_BYTES];
    static hf_gauges last;
    static int64_t last_read_ns;
    if (!pid) return (hf_gauges){0};
    char membership[TEXT_BYTES], statm[TEXT_BYTES];
    read_held(membership, &files->cgroup_fd, root, pid, "cgroup");
    read_held(statm, &files->statm_fd, root, pid, "statm");
    const int64_t now_ns = hf_clock_mono_ns();
    if (now_ns - last_read_ns >= max_age_ns || strcmp(membership, last_membership) != 0) {
        g_strlcpy(last_membership, membership, sizeof last_membership);
        last = read_membership(root, membership);
        last_read_ns = now_ns;
    }
    hf_gauges gauges = last;
    read_resident(&gauges, statm);
    return gauges;
}

void hf_gauges_set_statistics(hf_gauges *gauges, const hf_ledger_statistics *told) {
    gauges->allocator_age_ns = told->age_ns;
    gauges->allocator_used_bytes = told->used_bytes;
    gauges->allocator_hole_bytes = told->hole_bytes;
    gauges->allocator_unreturned_bytes = told->unreturned_bytes;
    gauges->allocator_other_free_bytes = told->other_free_bytes;
    gauges->allocator_metadata_bytes = told->metadata_bytes;
    gauges->allocator_live_bytes = told->live_bytes;
    gauges->allocator_cost_ns = told->cost_ns;
}
