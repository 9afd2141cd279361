#include "summary/tally.h"

#include <math.h>

hf_tally hf_tally_of_sample(uint64_t size_bytes, uint64_t sample_bytes) {
    const double size = (double)size_bytes;
    if (sample_bytes <= 1) return (hf_tally){.bytes = size, .objects = 1, .samples = 1};
    /* expm1 keeps its precision for tiny blocks, where 1 - exp(-x) cancels. */
    const double chance = -expm1(-size / (double)sample_bytes);
    const double objects_variance = (1 - chance) / (chance * chance);
    return (hf_tally){.bytes = rint(size / chance),
                      .objects = 1 / chance,
                      .bytes_variance = size * size * objects_variance,
                      .objects_variance = objects_variance,
                      .samples = 1};
}
