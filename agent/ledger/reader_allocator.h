/* Reading the allocator's latest statistics and free blocks. Both fail as hf_ledger_read does. */
#pragma once

#include "ledger/layout_allocator.h"
#include "ledger/reader.h"

/* Leaves `out` if there are none. */
hf_status hf_ledger_read_statistics(hf_ledger_statistics *out, hf_ledger_reader *reader, hf_error *error);

/* `number` tells one histogram from another, and is 0 for none. If the ledger has another than that, this fills `out`
 * and changes `number`. */
hf_status hf_ledger_read_free_blocks(hf_free_blocks *out, uint64_t *number, hf_ledger_reader *reader, hf_error *error);
