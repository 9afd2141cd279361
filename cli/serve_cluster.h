/* The options of `serve` for a cluster. */
#pragma once

#include "cli/command.h"
#include "cluster/options.h"

extern const hf_option hf_serve_cluster_options[];

/* Sets all but `urls`, which the caller has set. Returns zero, or the exit status after saying what is wrong. */
int hf_serve_read_cluster(hf_cluster_options *options, const hf_arguments *arguments);
