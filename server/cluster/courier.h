/* Takes entries to the log, and waits for what the servers that replay them say. Thread safe. */
#pragma once

#include "cluster/outcome.h"

typedef struct hf_courier hf_courier;

/* Gets the outcomes that nobody waits for: those of a partition's slower servers, and those of deletions. */
typedef void (*hf_straggler_fn)(void *context, uint64_t token, const hf_outcome *outcome);

hf_courier *hf_courier_new(hf_streams *streams, hf_straggler_fn on_straggler, void *context);
/* No entry may be under way. */
void hf_courier_free(hf_courier *courier);

/* Gets the first outcome, or HF_ERR_FULL after some seconds without one, or NULL if the entry is in the log and no
 * server holds its partition. It must not block. */
typedef void (*hf_delivered_fn)(void *context, const hf_outcome *outcome);

/* Calls `done` once, perhaps before it returns. */
void hf_courier_send(hf_courier *courier, unsigned partition, uint64_t token, GBytes *entry, hf_delivered_fn done,
                     void *context);
