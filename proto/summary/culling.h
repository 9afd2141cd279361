/* Thinning a history of levels. Nothing here allocates. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The snapshot to remove next: the one whose two neighbours are closest together, and never the first, the last or that
 * at `peak`. `positions` do not fall, and there are at least four. */
size_t hf_culling_victim(const uint64_t *positions, size_t count, size_t peak);
