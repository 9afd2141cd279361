/* Which imported files take part in a study, and in which measures. An agent tells every measure; a file seldom does.
 */
#pragma once

#include "compare/study.h"

/* The measures that the instance has at all. */
unsigned hf_measures_told(const hf_instance *instance);
unsigned hf_measures_told_by_any(const hf_selection *selection);
/* Those that it can be judged by. Counts with no duration grow with uptime, so they need `per` to be given. */
unsigned hf_measures_usable(const hf_instance *instance, bool has_per);

/* Returns the first of `wanted` that every selection has an instance for, which the verdict will rest on, and leaves
 * out of each the files that lack it. If there is none, some selection is left empty or cannot be judged. */
hf_measure hf_keep_comparable(const hf_selection **selections, size_t count, unsigned wanted, bool has_per);
