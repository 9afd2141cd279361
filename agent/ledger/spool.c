#include "ledger/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SKIPPED_SUFFIX ".skipped"

/* A draft is unlocked for a moment after it is made, and for good where the file system loses locks. */
enum { DRAFT_GRACE_S = 60 };

struct hf_spool {
    char *path;
    int directory, lock, watch;
};

hf_status hf_spool_new(hf_spool **out, const char *path, hf_error *error) {
    int directory;
    const hf_status status = hf_spool_dir_open(&directory, path, error);
    if (status) return status;
    int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    /* A ledger is closed for writing when its host's mapping goes. */
    if (watch >= 0 && inotify_add_watch(watch, path, IN_MOVED_TO | IN_CLOSE_WRITE | IN_DELETE_SELF) < 0) {
        close(watch);
        watch = -1;
    }
    *out = g_new(hf_spool, 1);
    **out = (hf_spool){.path = g_strdup(path), .directory = directory, .lock = -1, .watch = watch};
    return HF_OK;
}

static void unlock(hf_spool *spool) {
    if (spool->lock < 0) return;
    /* Closing alone would leave the lock with any forked child. */
    fcntl(spool->lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(spool->lock);
    spool->lock = -1;
}

void hf_spool_free(hf_spool *spool) {
    if (!spool) return;
    unlock(spool);
    if (spool->watch >= 0) close(spool->watch);
    close(spool->directory);
    g_free(spool->path);
    g_free(spool);
}

hf_status hf_spool_lock(hf_spool *spool, hf_error *error) {
    if (spool->lock >= 0) return HF_OK;
    const int fd = openat(spool->directory, HF_SPOOL_LOCK_NAME, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return hf_fail(error, HF_ERR_IO, "cannot open %s/%s: %s", spool->path, HF_SPOOL_LOCK_NAME, g_strerror(errno));
    if (!hf_file_lock(fd)) {
        close(fd);
        return hf_fail(error, HF_ERR_FULL, "another uplink is serving %s", spool->path);
    }
    spool->lock = fd;
    return HF_OK;
}

bool hf_spool_retire(hf_spool *spool) {
    unlock(spool);
    g_autoptr(GArray) entries = NULL;
    return hf_spool_scan(&entries, spool, NULL) != HF_OK || entries->len == 0 || hf_spool_lock(spool, NULL) != HF_OK;
}

static void clear_entry(void *entry) { g_free(((hf_spool_entry *)entry)->path); }

static int compare_entries(const void *left, const void *right) {
    const hf_spool_entry *a = left, *b = right;
    if (a->modified_unix_s != b->modified_unix_s) return a->modified_unix_s < b->modified_unix_s ? -1 : 1;
    return strcmp(a->id, b->id);
}

static void visit(GArray *entries, hf_spool *spool, const char *name) {
    if (strspn(name, "0123456789abcdef") != HF_SPOOL_ID_CHARS) return;
    const char *suffix = name + HF_SPOOL_ID_CHARS;
    const bool published = strcmp(suffix, HF_SPOOL_LEDGER_SUFFIX) == 0;
    const int keep_s = strcmp(suffix, HF_SPOOL_DRAFT_SUFFIX) == 0 ? DRAFT_GRACE_S
                       : strcmp(suffix, SKIPPED_SUFFIX) == 0      ? HF_SPOOL_MAX_AGE_S
                                                                  : 0;
    struct stat status;
    if ((!published && !keep_s) || fstatat(spool->directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return;
    if (published) {
        hf_spool_entry entry = {.disk_bytes = (uint64_t)status.st_blocks * 512, .modified_unix_s = status.st_mtime};
        memcpy(entry.id, name, HF_SPOOL_ID_CHARS);
        entry.path = hf_spool_path(spool, entry.id, HF_SPOOL_LEDGER_SUFFIX);
        g_array_append_val(entries, entry);
    } else if (time(NULL) - status.st_mtime > keep_s) {
        unlinkat(spool->directory, name, 0);
    }
}

/* The path may by now name another directory, with a lock of its own. */
static bool is_in_place(const hf_spool *spool) {
    struct stat held, named;
    return fstat(spool->directory, &held) == 0 && stat(spool->path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

hf_status hf_spool_scan(GArray **out, hf_spool *spool, hf_error *error) {
    char events[4096];
    while (spool->watch >= 0 && read(spool->watch, events, sizeof events) > 0) continue;
    if (!is_in_place(spool)) return hf_fail(error, HF_ERR_NOT_FOUND, "the spool %s was removed", spool->path);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) listing = g_dir_open(spool->path, 0, &cause);
    if (!listing) return hf_fail(error, HF_ERR_IO, "%s", cause->message);
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(hf_spool_entry));
    g_array_set_clear_func(entries, clear_entry);
    for (const char *name; (name = g_dir_read_name(listing));) visit(entries, spool, name);
    g_array_sort(entries, compare_entries);
    *out = entries;
    return HF_OK;
}

int hf_spool_watch_fd(const hf_spool *spool) { return spool->watch; }

char *hf_spool_path(const hf_spool *spool, const char *id, const char *suffix) {
    return g_strconcat(spool->path, "/", id, suffix, NULL);
}

void hf_spool_remove(hf_spool *spool, const char *id) {
    g_autofree char *path = hf_spool_path(spool, id, HF_SPOOL_LEDGER_SUFFIX);
    unlink(path);
}

void hf_spool_set_aside(hf_spool *spool, const char *id) {
    g_autofree char *path = hf_spool_path(spool, id, HF_SPOOL_LEDGER_SUFFIX);
    g_autofree char *aside = hf_spool_path(spool, id, SKIPPED_SUFFIX);
    rename(path, aside);
}
