/* The parts of `heapfleet run`. */
#pragma once

#include <signal.h>

#include "cli/client.h"

/* As env(1) and timeout(1) have them, so that they are not mistaken for the command's own. */
enum { HF_RUN_FAILED = 125, HF_RUN_CANNOT_EXECUTE = 126, HF_RUN_NOT_FOUND = 127 };

/* run_child.c */

typedef struct {
    sigset_t handled;  /* Blocked from now on, and waited for. */
    sigset_t original; /* The mask that the command gets. */
} hf_run_signals;

hf_run_signals hf_run_block_signals(void);

/* Runs the command to its end, and passes signals on to it. `out_status` is its exit status, or 128 plus the signal
 * that killed it. False, with one of the statuses above, if it could not be started; the cause has been said. */
bool hf_run_child(int *out_status, char **argv, char **environment, const hf_run_signals *signals);

/* run_delivery.c */

typedef struct hf_run_delivery hf_run_delivery;

/* Notes the ledgers that are published in the spool from now on. Fails as hf_spool_new does. */
hf_status hf_run_delivery_new(hf_run_delivery **out, const char *spool_directory, hf_error *error);
void hf_run_delivery_free(hf_run_delivery *delivery);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_run_delivery, hf_run_delivery_free)

typedef struct {
    bool any; /* False if it is certain that no process was profiled. */
    bool all_delivered;
    size_t running;
} hf_run_ledgers;

/* Waits until an uplink has delivered those whose processes have ended, for at most `limit_s` or until a signal. */
hf_run_ledgers hf_run_delivery_wait(hf_run_delivery *delivery, int limit_s, const hf_run_signals *signals);

/* What the spool's automatic uplink has logged last, or NULL. Release it with g_free. */
char *hf_run_delivery_last_words(const hf_run_delivery *delivery);

/* run_summary.c */

/* Prints, on stderr, the totals and the top functions of all that the server has taken since `start_unix_ms`. */
void hf_run_print_summary(hf_client *client, int64_t start_unix_ms);

/* A path to `library` that LD_PRELOAD can hold, for g_free. It may make a link in the user's runtime directory. */
hf_status hf_run_preload_path(char **out, const char *library, hf_error *error);
