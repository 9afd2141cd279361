/* Which descriptors may stay open only to save opening them again. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>

/* A new descriptor has the lowest free number, so those that stay never take more than a quarter of the limit. */
static inline bool hf_descriptor_can_stay(int fd) {
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)fd < files.rlim_cur / 4;
}
