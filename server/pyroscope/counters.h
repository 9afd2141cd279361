/* Allocation counters that run from a process's start, and the difference of two readings of them. */
#pragma once

#include <glib.h>

#include "wire/push.h"

typedef struct hf_counters hf_counters;

/* Copies the push's allocated rows and its sketches. */
hf_counters *hf_counters_new(const hf_push *push);
/* Takes NULL. */
void hf_counters_free(hf_counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_counters, hf_counters_free)

/* Leaves in the push what was allocated since `earlier`. False, with the push as it was, if a counter has fallen. */
bool hf_counters_subtract(hf_push *push, const hf_counters *earlier);

/* The latest reading of each instance. Past this many rows in all, the oldest readings go. Thread safe. */
enum { HF_MAX_SHELVED_ROWS = 1 << 22 };
typedef struct hf_shelf hf_shelf;

hf_shelf *hf_shelf_new(void);
void hf_shelf_free(hf_shelf *shelf);
/* Takes over `counters`, which came with that sequence number. The shelf must have none of the instance. */
void hf_shelf_put(hf_shelf *shelf, const uint8_t id[HF_INSTANCE_ID_BYTES], uint64_t sequence, hf_counters *counters);
/* Removes the instance's reading, and hands it over if it has that sequence number. Otherwise NULL. */
hf_counters *hf_shelf_take(hf_shelf *shelf, const uint8_t id[HF_INSTANCE_ID_BYTES], uint64_t sequence);
