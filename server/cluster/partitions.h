/* How instances are divided among servers. Pure functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/caps.h"
#include "base/status.h"

enum { HF_PARTITION_COUNT = 64 };

/* A set, with bit N for partition N. */
typedef uint64_t hf_partitions;
#define HF_ALL_PARTITIONS UINT64_MAX

static inline bool hf_partitions_have(hf_partitions set, unsigned partition) { return set >> partition & 1; }

/* Logs and data directories depend on it, so it never changes. */
unsigned hf_partition_of(const char *service, const uint8_t instance_id[HF_INSTANCE_ID_BYTES]);

/* Reads "0-15,32,40-47". HF_ERR_MALFORMED: it is not such a list, or it is empty. */
hf_status hf_partitions_parse(hf_partitions *out, const char *text, hf_error *error);

typedef struct {
    char text[3 * HF_PARTITION_COUNT];
} hf_partitions_text;

/* As hf_partitions_parse reads it, or "none". */
hf_partitions_text hf_partitions_format(hf_partitions set);
