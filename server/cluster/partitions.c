#include "cluster/partitions.h"

#include <glib.h>
#include <xxhash.h>

unsigned hf_partition_of(const char *service, const uint8_t instance_id[HF_INSTANCE_ID_BYTES]) {
    const uint64_t seed = XXH3_64bits(service, strlen(service));
    return (unsigned)(XXH3_64bits_withSeed(instance_id, HF_INSTANCE_ID_BYTES, seed) % HF_PARTITION_COUNT);
}

static bool parse_number(uint64_t *out, char *text) {
    return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, HF_PARTITION_COUNT - 1, out, NULL);
}

hf_status hf_partitions_parse(hf_partitions *out, const char *text, hf_error *error) {
    g_auto(GStrv) ranges = g_strsplit(text, ",", 0);
    hf_partitions set = 0;
    for (char **range = ranges; *range; range++) {
        g_auto(GStrv) ends = g_strsplit(*range, "-", 2);
        uint64_t first, last;
        if (!ends[0] || !parse_number(&first, ends[0]) || !parse_number(&last, ends[ends[1] ? 1 : 0]) || first > last)
            return hf_fail(error, HF_ERR_MALFORMED, "\"%s\" is not a partition from 0 to %d, or a range such as 0-31",
                           *range, HF_PARTITION_COUNT - 1);
        while (first <= last) set |= (hf_partitions)1 << first++;
    }
    if (!set) return hf_fail(error, HF_ERR_MALFORMED, "the list is empty; it needs partitions such as 0-31");
    *out = set;
    return HF_OK;
}

hf_partitions_text hf_partitions_format(hf_partitions set) {
    hf_partitions_text out = {"none"};
    size_t length = 0;
    for (unsigned last = 0; last < HF_PARTITION_COUNT; last++) {
        if (!hf_partitions_have(set, last)) continue;
        const unsigned first = last;
        while (last + 1 < HF_PARTITION_COUNT && hf_partitions_have(set, last + 1)) last++;
        length += (size_t)g_snprintf(out.text + length, sizeof out.text - length, "%s%u", length ? "," : "", first);
        if (last > first) length += (size_t)g_snprintf(out.text + length, sizeof out.text - length, "-%u", last);
    }
    return out;
}
