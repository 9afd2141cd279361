/* What a selection allocated, read from its releases' roll-ups where it holds whole releases, so that the cost follows
 * the answer and not hosts times time. */
#pragma once

#include "query/selection.h"
#include "store/view.h"

/* Visits, in no order, blocks that together hold each push of the selection once. Of their spans, only `allocated` and
 * `loss` have a meaning. `parts` may have any but HF_PART_LIVE and HF_PART_HELD. */
hf_status hf_fleet_scan(const hf_selection *selection, unsigned parts, hf_block_fn visit, void *context,
                        hf_error *error);
