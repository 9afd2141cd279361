/* What the probe and the uplink agree on about a spool directory. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/caps.h"
#include "base/status.h"

#define HF_SPOOL_LOCK_NAME "uplink.lock"
#define HF_SPOOL_LEDGER_SUFFIX ".ledger"
#define HF_SPOOL_DRAFT_SUFFIX ".new"

enum {
    HF_SPOOL_ID_CHARS = 2 * HF_INSTANCE_ID_BYTES,
    HF_SPOOL_PATH_BYTES = 1024, /* The directory's path, with its NUL. */
    HF_SPOOL_MAX_FILES = 16384, /* A probe adds no ledger to a directory that holds this many files. */
};

/* Stands for a server and its credentials. Any of them may be NULL. */
unsigned long long hf_spool_destination(const char *server, const char *token, const char *token_file);

/* "/dev/shm/heapfleet-<effective uid>-v<ledger version>-<destination>", or the same in /tmp where /dev/shm cannot be
 * written, so that an uplink only ever meets ledgers that it can read and that are meant for its server. */
void hf_spool_default_path(char out[HF_SPOOL_PATH_BYTES], unsigned long long destination);

/* Opens the directory, close-on-exec, after creating it and its parents with mode 0700 if they are missing.
 * HF_ERR_MISMATCH: it, or a symbolic link in its place, belongs to another user, or anyone may write to it.
 * HF_ERR_IO: it cannot be created or written. HF_ERR_LIMIT: the path is too long. */
hf_status hf_spool_dir_open(int *out_fd, const char *path, hf_error *error);

/* Takes or tests a write lock on a whole file. It belongs to the open file, so it ends when the last descriptor and the
 * last mapping are gone, however that comes about. */
bool hf_file_lock(int fd);
bool hf_file_is_locked(int fd); /* By another open file. */

/* The inode of the caller's pid namespace, or 0 if there is no /proc to tell. */
uint64_t hf_pid_namespace(void);

/* Writes 2 * count digits and a NUL. */
void hf_hex(char *out, const uint8_t *bytes, size_t count);

/* As strerror, which may allocate and lock to translate. */
const char *hf_errno_text(int number);
