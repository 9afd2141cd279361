/* What the kernel says about a host's memory. */
#pragma once

#include "ledger/layout_allocator.h"
#include "wire/push.h"

/* One host's files in /proc, which cost more to open than to read. They stay open while descriptors are plentiful. */
typedef struct {
    int statm_fd, cgroup_fd;
} hf_gauge_files;

#define HF_GAUGE_FILES_INIT ((hf_gauge_files){-1, -1})

/* They can be used again afterwards. */
void hf_gauge_files_close(hf_gauge_files *files);

/* Sets the resident size and its anonymous part, and the limit and use of the host's memory cgroup (version 1 or 2):
 * of the level with the lowest limit, or the host's own if none has one. What cannot be found is zero, as is all for
 * pid 0.
 *
 * `root` is "" but in tests. A cgroup's figures may be as old as `max_age_ns`, since many hosts share one. */
hf_gauges hf_gauges_read(hf_gauge_files *files, const char *root, uint32_t pid, int64_t max_age_ns);

void hf_gauges_set_statistics(hf_gauges *gauges, const hf_ledger_statistics *told);
