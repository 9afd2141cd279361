/* The uplink's loop: it finds the ledgers of one spool directory and gives each its turn, on one thread. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

enum { HF_UPLINK_FLUSH_S = 5 };

typedef struct {
    const char *spool_directory, *server_url;
    /* A probe started it: it logs to a file in the spool, and ends when it is no longer needed. */
    bool is_automatic;
    /* Once this has input, it reads every ledger once more, delivers for up to HF_UPLINK_FLUSH_S, and ends. */
    int stop_fd;
} hf_uplink_options;

/* HF_ERR_FULL: another uplink serves the directory. Other failures: a bad URL, or a directory that cannot be used. */
hf_status hf_uplink_run(const hf_uplink_options *options, hf_error *error);
