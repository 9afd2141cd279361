#include "summary/tally.h"

#include "summary/exponential.h"

hf_tally hf_tally_of_sample(uint64_t size_bytes, uint64_t sample_bytes) {
    const double size = (double)size_bytes;
    if (sample_bytes <= 1) return (hf_tally){.bytes = size, .objects = 1, .samples = 1};
    const double chance = hf_one_minus_decay(size / (double)sample_bytes);
    const double objects_variance = (1 - chance) / (chance * chance);
    return (hf_tally){.bytes = hf_nearest(size / chance),
                      .objects = 1 / chance,
                      .bytes_variance = size * size * objects_variance,
                      .objects_variance = objects_variance,
                      .samples = 1};
}
