/* Replays a trace of every allocation and free into a reading: its totals, its peak and both of its timelines. An event
 * costs the same however many stacks there are. */
#pragma once

#include "formats/reader.h"

typedef struct hf_replay hf_replay;

hf_replay *hf_replay_new(hf_reading *reading);
void hf_replay_free(hf_replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_replay, hf_replay_free)

/* A kind is the blocks of one size from one stack. Kinds are numbered from 0, in the order of their definition. */
void hf_replay_define(hf_replay *replay, uint64_t stack, uint64_t size_bytes);
size_t hf_replay_kind_count(const hf_replay *replay);

/* These fail with HF_ERR_MALFORMED, and a message that has no place. */
hf_status hf_replay_allocate(hf_replay *replay, uint64_t kind, hf_error *error);
hf_status hf_replay_release(hf_replay *replay, uint64_t kind, hf_error *error);

/* The events so far happened by this age. */
void hf_replay_tick(hf_replay *replay, uint64_t age_ns);

/* Adds the records, and does hf_reading_finish. */
hf_status hf_replay_finish(hf_replay *replay, bool is_whole_run, hf_error *error);
