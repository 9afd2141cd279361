/* What `compare` shares with `trend`. */
#pragma once

#include "cli/command.h"

/* --per, --min-effect and --warmup. They are parameters. */
extern const hf_option hf_verdict_options[];
