/* From a journal's record to the bytes of a push. */
#pragma once

#include "uplink/journal.h"
#include "uplink/source.h"

/* Fills the journal's empty `body` from its `sent`, with the stacks that the server lacks, and notes them as sent. If
 * some of their places have no names yet, it asks for those and leaves the journal as it is.
 *
 * A push that would pass the wire's limits gets shallower stacks, marked as cut. The source must have been read. Fails
 * as hf_ledger_read does. */
hf_status hf_compose(hf_journal *journal, hf_source *source, hf_error *error);
