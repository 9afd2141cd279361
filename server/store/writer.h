/* Writing. A store has at most one writer, used by one thread, between hf_writer_begin and a commit or an abort. After
 * any failure (HF_ERR_FULL, HF_ERR_IO) the only thing left to do with the transaction is to abort it. */
#pragma once

#include "store/bounds.h"
#include "store/view.h"

typedef struct hf_writer hf_writer;

hf_writer *hf_writer_new(hf_store *store);
void hf_writer_free(hf_writer *writer);

/* It has none at first. */
void hf_writer_set_bounds(hf_writer *writer, const hf_bounds *bounds);
/* From now on hf_writer_admit refuses nothing. */
void hf_writer_admit_all(hf_writer *writer);
/* Tells it when the push that comes next arrived, and the latest time from which retention may count its age. */
void hf_writer_set_time(hf_writer *writer, int64_t now_ms, int64_t counted_ms);

hf_status hf_writer_begin(hf_writer *writer, hf_error *error);
/* Durable on success; aborted on failure. */
hf_status hf_writer_commit(hf_writer *writer, hf_error *error);
void hf_writer_abort(hf_writer *writer);
/* Sees the transaction's writes, except for the blocks appended in it. Its text lasts until the transaction ends. */
hf_view *hf_writer_view(hf_writer *writer);

/* HF_ERR_LIMIT, after which the transaction can go on: there is no room for a push of this instance, whose numbers are
 * zero where it or its service is new. */
hf_status hf_writer_admit(hf_writer *writer, const hf_instance *instance, hf_error *error);
/* The same judgement by a reader, for the numbers of services and instances alone. */
hf_status hf_view_admit(hf_view *view, const hf_bounds *bounds, const hf_instance *instance, hf_error *error);
/* How many more stacks the service may add today, which is negative if it has added too many. */
hf_status hf_writer_stack_room(int64_t *out, hf_writer *writer, uint32_t service, hf_error *error);

/* Hides the service and its instances at once, and leaves their records to retention. Its name and their ids are free
 * for new ones. HF_ERR_NOT_FOUND, after which the transaction can go on: there is none of that name. */
hf_status hf_writer_delete_service(uint64_t *out_instances, hf_writer *writer, const char *name, hf_error *error);

/* Gives a new instance, with its identity set, its numbers; or rewrites a known one's identity. */
hf_status hf_writer_put_identity(hf_writer *writer, hf_instance *instance, hf_error *error);

/* The store id of the stack with this key, or zero. Notes that the push in hand uses it. */
hf_status hf_writer_find_stack(uint64_t *out_id, hf_writer *writer, uint32_t service, uint64_t key, hf_error *error);
/* The same for many, which is quicker. `ids` come in as keys. */
hf_status hf_writer_find_stacks(uint64_t *ids, size_t count, hf_writer *writer, uint32_t service, hf_error *error);
/* Skips those that it has. */
hf_status hf_writer_add_stacks(hf_writer *writer, uint32_t service, const hf_stack *stacks, size_t count,
                               hf_error *error);

hf_status hf_writer_put_peak(hf_writer *writer, const hf_instance *instance, hf_profile *rows, uint64_t age_ns,
                             uint64_t traffic_bytes, hf_error *error);

/* Each replaces the one before. */
hf_status hf_writer_put_snapshots(hf_writer *writer, const hf_instance *instance, hf_snapshot_list which,
                                  hf_snapshots *list, hf_error *error);
hf_status hf_writer_put_free_blocks(hf_writer *writer, const hf_instance *instance, const hf_free_blocks *blocks,
                                    hf_error *error);
hf_status hf_writer_put_cursor(hf_writer *writer, const hf_instance *instance, const hf_cursor *cursor,
                               hf_error *error);
hf_status hf_writer_put_scan_history(hf_writer *writer, const hf_instance *instance, const hf_scan_history *history,
                                     hf_error *error);

/* Appends a push's block, which ends no earlier than the instance's last, and saves the instance's progress, in which
 * the caller has set all but `head`, `rolled_ms` and `due_ms`. `plain` has the rest of the block's rows. */
hf_status hf_writer_append(hf_writer *writer, hf_instance *instance, const hf_block *block,
                           const hf_plain_rows plain[HF_PLAIN_TABLE_COUNT], hf_error *error);

/* Some of the roll-ups that were due, ready to be written. */
typedef struct hf_rollups hf_rollups;

/* From a snapshot, on any thread. It begins no further instance after 200 ms. Until they are committed the writer may
 * take pushes and deletions, but there must be no other roll-ups and no step of retention. */
hf_status hf_rollups_build(hf_rollups **out, hf_store *store, int64_t now_ms, hf_error *error);
/* In a transaction of its own, and frees them whatever it returns. `out_more` says whether others were due. */
hf_status hf_writer_commit_rollups(bool *out_more, hf_writer *writer, hf_rollups *rollups, hf_error *error);
/* Both of those. */
hf_status hf_writer_roll_up(bool *out_more, hf_writer *writer, int64_t now_ms, hf_error *error);
