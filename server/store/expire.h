/* Private to the store: taking from one instance what lies behind its service's horizons. */
#pragma once

#include "store/db.h"
#include "store/horizons.h"
#include "store/rollup_sums.h"

/* Rolls up whatever is about to go, deletes it, and saves the progress. `instance` needs no identity. With
 * HF_EXPIRED_ALL the instance has been removed. */
hf_status hf_expire_instance(hf_expired *out, hf_writer *writer, hf_instance *instance, const hf_horizons *horizons,
                             hf_rollup_sums *release_sums, hf_error *error);

/* Removes all of it but its pushes, which leave the log when their neighbours do. */
hf_status hf_remove_instance(hf_writer *writer, hf_instance *instance, hf_error *error);
