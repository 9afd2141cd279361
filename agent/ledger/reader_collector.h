/* Reads what a host's garbage collector has reported. The rules are those of reader.h. */
#pragma once

#include "ledger/reader.h"

/* Gives the collections since `seen`, which is an earlier `out_totals` or NULL. `out` is empty if there was none, or if
 * the host is too busy to be read just now, and then `out_totals` means nothing. Call it after hf_ledger_read, and it
 * fails as that does. */
hf_status hf_ledger_read_gc(hf_gc *out, hf_gc *out_totals, const hf_gc *seen, hf_ledger_reader *reader,
                            hf_error *error);

/* How many scan cycles had ended at the latest reading. */
uint64_t hf_ledger_scan_count(const hf_ledger_reader *reader);

/* The latest cycle that ended. `out` is empty if none has, or if the host is too busy. Fails as hf_ledger_read does. */
hf_status hf_ledger_read_scan(hf_scan_history *out, hf_ledger_reader *reader, hf_error *error);
