/* Private to the store: what its files do for each other. */
#pragma once

#include "store/db.h"

/* instances.c */
hf_status hf_instance_load(hf_instance *out, hf_view *view, uint32_t service, uint64_t number, hf_error *error);
hf_status hf_instance_save_progress(hf_writer *writer, const hf_instance *instance, hf_error *error);

/* log.c */
hf_status hf_log_get(hf_bytes *out, hf_view *view, hf_log_position position, hf_error *error);
hf_status hf_log_flush(hf_writer *writer, hf_error *error);

/* scan.c: like hf_view_scan, and tells where each push's block lies before it is visited. */
hf_status hf_scan_tracking(hf_log_position *out_position, hf_view *view, const hf_instance *instance,
                           const hf_scan *scan, hf_error *error);

/* rollup.c: notes when the instance's next roll-up is due, and updates `due_ms`. */
hf_status hf_rollup_schedule(hf_writer *writer, hf_instance *instance, hf_error *error);
