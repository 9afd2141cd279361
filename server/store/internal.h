/* Private to the store: what its files do for each other. */
#pragma once

#include "store/db.h"
#include "store/horizons.h"
#include "store/rollup_sums.h"

/* instances.c */
void hf_instance_take_identity(hf_instance *instance, hf_bytes *in);
void hf_instance_take_progress(hf_progress *progress, hf_bytes *in);
hf_status hf_instance_load(hf_instance *out, hf_view *view, uint32_t service, uint64_t number, hf_error *error);
/* The service's next instance after `key`, without its identity, and moves `key` to it. HF_ERR_NOT_FOUND: none. */
hf_status hf_instance_load_next(hf_instance *out, hf_key *key, hf_view *view, hf_error *error);
hf_status hf_instance_save_progress(hf_writer *writer, const hf_instance *instance, hf_error *error);

/* details.c: HF_ERR_NOT_FOUND, with no message, if the instance never sent one. */
hf_status hf_detail_get(hf_bytes *out, hf_view *view, const hf_instance *instance, unsigned kind, hf_error *error);

/* log.c */
/* HF_ERR_NOT_FOUND, with no message: its segment has been deleted. */
hf_status hf_log_get(hf_bytes *out, hf_view *view, hf_log_position position, hf_error *error);
hf_status hf_log_flush(hf_writer *writer, hf_error *error);
/* Notes by when the segments so far had arrived and ended, so that they can be trimmed together. */
hf_status hf_log_mark(hf_writer *writer, hf_error *error);
/* Deletes some segments that lie behind horizons which every instance has had applied. HF_ERR_NOT_FOUND: none does. */
hf_status hf_log_trim(hf_writer *writer, const hf_horizons *horizons, hf_error *error);

/* scan.c: like hf_view_scan, and tells where each push's block lies before it is visited. */
hf_status hf_scan_tracking(hf_log_position *out_position, hf_view *view, const hf_instance *instance,
                           const hf_scan *scan, hf_error *error);
/* Like hf_view_scan_live at the scan's `to_ms`, with its parts. */
hf_status hf_scan_live(hf_view *view, const hf_instance *instance, hf_scan scan, hf_error *error);
/* The last roll-up of that level that ends by `time_ms`, or all zeros. */
hf_status hf_scan_find_rollup(hf_block_heading *out, hf_view *view, const hf_instance *instance, hf_level level,
                              int64_t time_ms, hf_error *error);

/* rollup.c: notes when the instance's next roll-up is due, and updates `due_ms`. */
hf_status hf_rollup_schedule(hf_writer *writer, hf_instance *instance, hf_error *error);
hf_status hf_rollup_unschedule(hf_writer *writer, const hf_instance *instance, hf_error *error);
/* Writes what hf_rollup_close has added to releases' roll-ups. Call it before the commit. */
hf_status hf_rollup_write_sums(hf_writer *writer, hf_rollup_sums *sums, hf_error *error);
/* Rolls the level up to `until_ms` even if the instance has not moved past it. Later pushes are placed after it. */
hf_status hf_rollup_close(hf_writer *writer, hf_rollup_sums *sums, hf_instance *instance, hf_level level,
                          int64_t until_ms, hf_error *error);

/* stacks.c: the record of a stack's key. */
typedef struct {
    uint64_t number;
    int64_t until_ms; /* No push that arrived later has named it. */
} hf_stack_use;

hf_stack_use hf_stack_take_use(hf_bytes *record);
/* The records of stacks and locations. `status` is that of getting the record. */
void hf_stack_put(GByteArray *out, uint32_t flags, const uint64_t *locations, size_t depth, const hf_label *labels,
                  size_t label_count);
hf_status hf_stack_take(hf_stored_stack *out, hf_status status, hf_bytes record, uint32_t service, hf_error *error);
hf_status hf_location_take(hf_stored_location *out, hf_status status, hf_bytes record, hf_error *error);
/* Each drops the writer's memo of it. */
void hf_stack_forget(hf_writer *writer, uint32_t service, uint64_t key);
void hf_location_forget(hf_writer *writer, uint32_t service, uint64_t key);

/* horizons.c */
void hf_horizons_put(GByteArray *out, const hf_horizons *horizons);
hf_horizons hf_horizons_take(hf_bytes *in);
/* Moves `horizons` forward until they hold for the other store too. */
void hf_horizons_merge(hf_horizons *horizons, const hf_horizons *other);
hf_status hf_horizons_save(hf_writer *writer, uint32_t service, const hf_horizons *horizons, hf_error *error);
hf_status hf_release_add_expired(hf_writer *writer, const hf_instance *member, const hf_tally *allocated,
                                 hf_error *error);

/* claims.c */
void hf_claims_set_time(hf_claims *claims, int64_t now_ms);
/* HF_ERR_LIMIT: the service's claim is more than the store has left. */
hf_status hf_claims_admit(hf_writer *writer, const hf_instance *instance, hf_error *error);
/* Call it once the push that was last admitted has been written. */
hf_status hf_claims_charge(hf_writer *writer, uint32_t service, int64_t end_ms, size_t block_bytes, hf_error *error);

/* quotas.c */
hf_status hf_quota_count_instances(uint64_t *out, hf_view *view, uint32_t service, hf_error *error);
hf_status hf_quota_return_instance(hf_writer *writer, uint32_t service, hf_error *error);
