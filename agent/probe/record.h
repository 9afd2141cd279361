/* Records sampled blocks in the table of live samples and in the ledger. Any thread may call these at any time once
 * hf_self is set. They keep errno, and never call the allocator but to ask a block's size or its statistics. */
#pragma once

#include "probe/live_table.h"
#include "unwind/unwind.h"

/* Call it once the allocator has returned the block. */
void hf_record_alloc(const void *block, size_t size_bytes, const hf_unwind_start *caller);

/* Call it before the allocator gets the block, whose address may be reused at once. The block need not be a sample. */
void hf_record_free(const void *block);

/* For realloc, which may fail: takes a block out of the table before the call, and is false if it is not a sample.
 * After the call it is either freed or put back. */
bool hf_record_detach(hf_live_sample *out, const void *block);
void hf_record_free_detached(const hf_live_sample *sample);
void hf_record_reattach(const void *block, const hf_live_sample *sample);

/* Makes the ledger now if there is none. `warning` may be NULL. */
void hf_record_open(const char *warning);
