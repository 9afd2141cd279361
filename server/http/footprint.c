#include "http/footprint.h"

#include <glib.h>
#include <unistd.h>

hf_footprint hf_footprint_read(void) {
    enum { MAPPED, RESIDENT, OF_FILES, FIELD_COUNT };
    g_autofree char *pages = NULL;
    if (!g_file_get_contents("/proc/self/statm", &pages, NULL, NULL)) return (hf_footprint){0};
    uint64_t bytes[FIELD_COUNT];
    char *next = pages;
    for (int i = 0; i < FIELD_COUNT; i++)
        bytes[i] = g_ascii_strtoull(next, &next, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    return (hf_footprint){bytes[RESIDENT], bytes[RESIDENT] - bytes[OF_FILES]};
}
