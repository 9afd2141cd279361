/* Private to the store: removing a service's stacks, locations and label names that nothing uses, a few at a time.
 *
 * A stack is in use if a push has named it since the horizon, which its key's record tells, or if an instance from
 * before the horizon still holds it: in its live rows there, its peak or its snapshots. */
#pragma once

#include "store/db.h"

typedef struct hf_sweep hf_sweep;

hf_sweep *hf_sweep_new(hf_writer *writer, uint32_t service, int64_t expired_ms);
void hf_sweep_free(hf_sweep *sweep);

/* For each instance that remains, before the first step. */
hf_status hf_sweep_keep(hf_sweep *sweep, const hf_instance *instance, hf_error *error);
/* Pushes may be applied between steps. */
hf_status hf_sweep_step(bool *out_done, hf_sweep *sweep, hf_error *error);
