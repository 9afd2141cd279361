/* Writing the allocator's statistics and free blocks, under the rules of writer.h. */
#pragma once

#include "ledger/writer.h"

/* Sets their `live_bytes` to the ledger's own and inherited ones, plus `more_live_bytes`. */
void hf_ledger_put_statistics(hf_ledger_writer *writer, const hf_ledger_statistics *statistics, double more_live_bytes);

/* The heap of the latest free blocks: "" for glibc's, and if there are none. */
const char *hf_ledger_peek_free_heap(const hf_ledger_writer *writer);

/* Storage for the next free blocks, with anything in it, or NULL if the file system is full. Fill it and publish it. */
hf_free_blocks *hf_ledger_draft_free_blocks(hf_ledger_writer *writer);
void hf_ledger_publish_free_blocks(hf_ledger_writer *writer);
