/* Which services were deleted where in the log. Kept in the store.
 *
 * A deletion has an entry in every stream, and servers read the streams in any order. So the first of its entries
 * deletes the service, and the service's pushes that lie before the others are skipped. What remains is the same on
 * every server: the pushes behind the entry in their own stream. */
#pragma once

#include "cluster/entry.h"
#include "store/writer.h"

typedef struct {
    int64_t time_ms;
    uint64_t token;
    uint64_t sequences[HF_PUSH_STREAMS]; /* Of its entries. Zero for one that has not been met. */
    char origin[40], service[HF_MAX_LABEL_VALUE_BYTES + 8];
} hf_deletion;

/* An array of hf_deletion. HF_ERR_IO. */
hf_status hf_deletions_load(GArray **out, hf_view *view, hf_error *error);
hf_status hf_deletions_save(hf_writer *writer, const GArray *deletions, hf_error *error);

/* Records one of a deletion's entries. Returns whether it is the first. */
bool hf_deletions_meet(GArray *deletions, const hf_entry *entry, unsigned stream, uint64_t sequence);
/* Stops waiting for the stream's entries from before that time, which have expired. Returns whether there were any. */
bool hf_deletions_give_up(GArray *deletions, unsigned stream, int64_t before_ms);
/* The stream is being read from its start, and its sequences mean something else now. */
void hf_deletions_start_over(GArray *deletions, unsigned stream);

bool hf_deletions_cover(const GArray *deletions, const char *service, unsigned stream, uint64_t sequence);

GBytes *hf_deletion_encode(const hf_deletion *deletion);
