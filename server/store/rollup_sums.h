/* Private to the store: adding blocks up into instances' roll-ups, and those into their releases'. It only reads, and
 * keeps the records until they are put, since a write would move what a scan reads. After a failure, free it. */
#pragma once

#include "store/db.h"

typedef struct hf_rollup_sums hf_rollup_sums;

hf_rollup_sums *hf_rollup_sums_new(void);
void hf_rollup_sums_free(hf_rollup_sums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_rollup_sums, hf_rollup_sums_free)

/* Makes the records of the instance's windows at that level up to `until_ms`, and moves on its `rolled_ms` and
 * `rollup_bytes`. It must have its identity. */
hf_status hf_rollup_sums_add(hf_rollup_sums *sums, hf_view *view, hf_instance *instance, hf_level level,
                             int64_t until_ms, hf_error *error);
/* Makes the releases' records, from what they have in the view and what has been added since the last call. */
hf_status hf_rollup_sums_finish(hf_rollup_sums *sums, hf_view *view, hf_error *error);
/* Writes the records that have been made, and forgets them. */
hf_status hf_rollup_sums_put(hf_writer *writer, hf_rollup_sums *sums, hf_error *error);
