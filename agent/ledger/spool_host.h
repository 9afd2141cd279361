/* The spool directory, as a probe sees it. Nothing here allocates or keeps a descriptor. */
#pragma once

#include "ledger/spool_dir.h"
#include "ledger/writer.h"

/* Makes a ledger, locked for as long as it is mapped, and publishes it. Forked children do not get the mapping.
 * `identity` lacks its magic, version and pid namespace. Fails as hf_spool_dir_open does, and with HF_ERR_FULL if the
 * spool has too many files or no space, or HF_ERR_LIMIT if the process may not have so large a file. */
hf_status hf_spool_publish(hf_ledger_writer *out, const char *spool, const hf_ledger_identity *identity,
                           const char *warning, hf_error *error);

/* True only if the spool can be reached and no uplink holds its lock. */
bool hf_spool_needs_uplink(const char *spool);

/* Ends the ledger as the host's exit would, and waits up to `timeout_ms` for an uplink to remove it. The address range
 * stays writable, for the sake of other threads, but no longer leads to the file. */
void hf_spool_hand_over(hf_ledger_file *file, const char *spool, int timeout_ms);
