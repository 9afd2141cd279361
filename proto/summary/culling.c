#include "summary/culling.h"

size_t hf_culling_victim(const uint64_t *positions, size_t count, size_t peak) {
    size_t victim = 0;
    for (size_t i = 1; i + 1 < count; i++)
        if (i != peak &&
            (!victim || positions[i + 1] - positions[i - 1] < positions[victim + 1] - positions[victim - 1]))
            victim = i;
    return victim;
}
