/* Both sides of a comparison, stack by stack, read just as its rows are. */
#pragma once

#include "compare/comparison.h"
#include "query/call_tree.h"

/* An hf_call_stack for each stack of each side: the measure, whatever it counts, is in the head's `tally.bytes` and in
 * the base's `base`. A renamed function has its new name on both. There are none if the measure was not judged. The
 * query owns the result. */
GArray *hf_comparison_stacks(const hf_comparison *comparison, hf_measure measure);
/* Only the frames of one, by its number in the catalog. */
hf_call_stack hf_comparison_stack(const hf_comparison *comparison, uint64_t number);
