/* Folded stacks, as flamegraph.pl reads them: "outer;inner 123" on each line. */
#pragma once

#include "formats/reader.h"

extern const hf_reader hf_reader_folded;
