/* A journal as bytes: its parts one after another, each as a length and the bytes that it has in memory, then a
 * checksum. They never leave the machine, and only the spool's owner can write them. */
#pragma once

#include "uplink/journal.h"

/* All but the body. */
GByteArray *hf_journal_encode(const hf_journal *journal);
/* NULL if the bytes are damaged, or of another layout. */
hf_journal *hf_journal_decode(const char *bytes, size_t size_bytes);
