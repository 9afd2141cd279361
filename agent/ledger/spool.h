/* The spool directory, as an uplink sees it. spool_dir.h has its names and safety checks, spool_host.h the probe's
 * side.
 *
 *   <instance id in hex>.ledger   One per process. It is locked and filled as <id>.new, then published by a rename.
 *   <instance id in hex>.*        The uplink's own files for that ledger, if it wants any.
 *   uplink.lock                   Locked by the one uplink that serves the directory.
 *
 * Starting. A probe publishes its ledger, then tests the lock, and if that is free runs `heapfleet-uplink --spool DIR
 * --auto` in a session of its own, in /, with descriptors 0 to 2 on /dev/null. An uplink that does not get the lock is
 * one too many; with --auto it exits quietly.
 *
 * Stopping. An --auto uplink that has had no ledger for HF_SPOOL_LINGER_S calls hf_spool_retire, and exits if that
 * agrees. It also exits once hf_spool_scan says that the directory is gone.
 *
 * Restarting. The uplink calls hf_ledger_stamp_heartbeat on each live ledger every push interval. A probe tests the
 * lock again when it takes a sample and its heartbeat is over two intervals old, and when its host exits.
 *
 * PID 1. Its exit kills the uplink, so it lets go of its ledger early, and waits up to 1 s for the file to be removed.
 * The uplink should therefore look for ended hosts soon after hf_spool_watch_fd wakes it.
 *
 * `heapfleet run`. A preloaded process makes its ledger at its first sample, so that short commands leave none. With
 * HEAPFLEET_RUN_PID set to the pid of its parent, it makes one at start-up. That variable also turns the agent on
 * without HEAPFLEET_SERVER, provided that HEAPFLEET_SPOOL is set and HEAPFLEET_UPLINK is `external`. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "ledger/spool_dir.h"

enum {
    HF_SPOOL_LINGER_S = 30,
    /* The uplink gives up ledgers of ended hosts, oldest first, that are older than this or take the spool past this.
     */
    HF_SPOOL_MAX_AGE_S = 24 * 3600,
    HF_SPOOL_MAX_BYTES = 1 << 30,
};

typedef struct hf_spool hf_spool;

/* Creates the directory if it is missing, and checks it as hf_spool_dir_open does. */
hf_status hf_spool_new(hf_spool **out, const char *path, hf_error *error);
void hf_spool_free(hf_spool *spool); /* Releases the lock. */

/* Does not wait. HF_ERR_FULL: another uplink holds the lock. HF_ERR_IO: the lock file cannot be opened. The lock is
 * shared with forked children until they exec. */
hf_status hf_spool_lock(hf_spool *spool, hf_error *error);

/* Unlocks, then looks again, since a probe may have published a ledger and seen the lock still held. True if the caller
 * may exit. False if there is a ledger after all and the caller holds the lock again. Ledgers that the caller cannot
 * serve must be removed or set aside first. */
bool hf_spool_retire(hf_spool *spool);

typedef struct {
    char id[HF_SPOOL_ID_CHARS + 1];
    char *path;
    uint64_t disk_bytes;
    int64_t modified_unix_s; /* No earlier than its last heartbeat. */
} hf_spool_entry;

/* Lists the published ledgers, oldest first, in an array of hf_spool_entry to release with g_array_unref. It also
 * removes what hosts left half made, and drains the watch descriptor. HF_ERR_NOT_FOUND: the directory was removed. */
hf_status hf_spool_scan(GArray **out, hf_spool *spool, hf_error *error);

/* Becomes readable when a ledger is published, and usually when a host ends; -1 (which poll ignores) if the system has
 * no watch to spare. It is a hint, which can come a moment early: scan on a timer too. */
int hf_spool_watch_fd(const hf_spool *spool);

/* "<directory>/<id><suffix>", for the uplink's own files. Release it with g_free. */
char *hf_spool_path(const hf_spool *spool, const char *id, const char *suffix);

/* Removes a ledger. The uplink removes its own files afterwards, so that no ledger is ever found without them. */
void hf_spool_remove(hf_spool *spool, const char *id);

/* Renames an unreadable ledger to <id>.skipped, which scans leave out and remove after HF_SPOOL_MAX_AGE_S. */
void hf_spool_set_aside(hf_spool *spool, const char *id);
