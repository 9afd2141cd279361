/* Where a spool's journals lie: in a directory of their own, so that saving one does not wake the spool's watch. */
#pragma once

#include "ledger/spool.h"

/* Makes the directory, and removes from it whatever belongs to no ledger. */
void hf_journal_dir_prepare(const hf_spool *spool);

/* Release these with g_free. */
char *hf_journal_path(const hf_spool *spool, const char *id);
char *hf_journal_draft_path(const hf_spool *spool);
