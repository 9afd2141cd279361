/* The host's side of labels, other heaps and a collector's figures. The rules are those of writer.h. */
#pragma once

#include "ledger/writer.h"

/* The offset of a copy of both, each cut at HF_LEDGER_MAX_TEXT_BYTES, or HF_LEDGER_NO_ROOM. */
int32_t hf_ledger_add_texts(hf_ledger_writer *writer, const char *first, const char *second);

/* Whether one of the tables that stacks need is three quarters full. The rest is kept for malloc's call sites. */
bool hf_ledger_is_crowded(const hf_ledger_writer *writer);

/* For a row of another heap than malloc's, which has no part in the peak, the sketches or the timelines. */
void hf_ledger_count_heap_alloc(hf_ledger_writer *writer, uint32_t row, const hf_tally *sample, uint64_t age_ns);
void hf_ledger_count_heap_free(hf_ledger_writer *writer, uint32_t row, const hf_tally *sample, uint64_t age_ns);

/* These two are serialised with each other, but not with the writer. Each replaces the last in one step, and is false
 * if the file system has no room. */
bool hf_ledger_put_gc(hf_ledger_file *file, const hf_ledger_gc *gc, uint64_t age_ns);
bool hf_ledger_put_scan(hf_ledger_file *file, const hf_scan_history *scan, uint64_t age_ns);

/* Any thread may call it at any time. */
void hf_ledger_count_bad_call(hf_ledger_file *file, hf_bad_call kind);
