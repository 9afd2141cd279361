/* The lines that Mono's SGen collector logs, in every spelling that it has had. */
#pragma once

#include "base/status.h"
#include "formats/gc_record.h"

/* Reads the next record in a line, whatever comes before and after it, and moves `*rest` past it.
 * HF_ERR_NOT_FOUND, with no message: there is no more. HF_ERR_MALFORMED: it is damaged, but others may follow. */
hf_status hf_sgen_next_record(hf_gc_record *out, const char **rest, hf_error *error);
