/* The server's own memory. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t resident_bytes;
    uint64_t anonymous_bytes; /* Without the store's map. */
} hf_footprint;

/* All zeros if it cannot be read. */
hf_footprint hf_footprint_read(void);
