/* What `compare` shares with `trend` and `export`. */
#pragma once

#include "cli/command.h"

#define HF_METRICS_HELP                                                                                                \
    "Metrics: alloc_bytes, alloc_objects, usable_bytes, live_bytes, live_objects and\npeak_bytes.\n\n"

/* --per, --min-effect and --warmup. They are parameters. */
extern const hf_option hf_verdict_options[];
/* --base-from, --base-to, --head-from and --head-to. They are parameters. */
extern const hf_option hf_side_range_options[];
