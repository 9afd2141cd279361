/* The options of `serve` that bound its store. */
#pragma once

#include "cli/command.h"
#include "store/bounds.h"

extern const hf_option hf_bounds_options[];

/* Fills in the defaults. Says what is wrong, and gives the exit status, or zero. */
int hf_read_bounds(hf_bounds *out, const hf_arguments *arguments);
