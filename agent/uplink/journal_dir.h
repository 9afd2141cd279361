/* Where a spool's journals lie: in a directory of their own, so that saving one does not wake the spool's watch. */
#pragma once

#include "ledger/spool.h"
#include "uplink/journal_file.h"

/* Makes the directory, and removes from it whatever belongs to no ledger. */
void hf_journal_dir_prepare(const hf_spool *spool);

/* As hf_journal_load, for the ledger `id`. */
hf_status hf_journal_dir_load(hf_journal **out, hf_journal_file *file, const hf_spool *spool, const char *id,
                              uint64_t answered_sequence, hf_error *error);
/* If there is no room, it says so, returns false, and leaves a file that loads as damaged: from an old journal, the
 * next uplink would count bytes twice. */
bool hf_journal_dir_save(const hf_journal *journal, hf_journal_file *file, const hf_spool *spool, const char *id);
void hf_journal_dir_remove(const hf_spool *spool, const char *id);
