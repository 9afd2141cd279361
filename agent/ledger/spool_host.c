#include "ledger/spool_host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

/* With less than this many times a ledger's size, the mapping could be what makes the host's own allocation fail. */
enum { ADDRESS_SPACE_PER_LEDGER = 16 };

typedef struct {
    char text[HF_SPOOL_ID_CHARS + sizeof HF_SPOOL_LEDGER_SUFFIX];
} file_name;

static file_name name_of(const hf_ledger_identity *identity, const char *suffix) {
    file_name name;
    hf_hex(name.text, identity->instance_id, HF_INSTANCE_ID_BYTES);
    memcpy(name.text + HF_SPOOL_ID_CHARS, suffix, strlen(suffix) + 1);
    return name;
}

static __attribute__((noinline)) bool is_crowded(int directory) {
    /* A directory's size is at least its number of files, which mostly spares the listing. */
    struct stat status;
    if (fstat(directory, &status) != 0 || status.st_size < HF_SPOOL_MAX_FILES) return false;
    _Alignas(struct dirent64) char entries[2048];
    int count = -2; /* "." and ".." */
    for (ssize_t size; count < HF_SPOOL_MAX_FILES && (size = getdents64(directory, entries, sizeof entries)) > 0;)
        for (ssize_t at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) count++;
    return count >= HF_SPOOL_MAX_FILES;
}

static bool is_locked_at(int directory, const char *name) {
    const int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0) return errno != ENOENT;
    const bool locked = hf_file_is_locked(fd);
    close(fd);
    return locked;
}

/* NULL, with errno, on failure. */
static hf_ledger_file *map_draft(int fd) {
    hf_file_lock(fd);
    void *file = MAP_FAILED;
    /* The host's umask may not keep the uplink out. The mapping starts inaccessible because mlockall(MCL_FUTURE) would
     * fill all of any other. */
    if (fchmod(fd, 0600) == 0 && ftruncate(fd, sizeof(hf_ledger_file)) == 0)
        file = mmap(NULL, sizeof(hf_ledger_file), PROT_NONE, MAP_SHARED, fd, 0);
    if (file == MAP_FAILED) return NULL;
    madvise(file, sizeof(hf_ledger_file), MADV_DONTFORK);
    madvise(file, sizeof(hf_ledger_file), MADV_DONTDUMP);
    madvise(file, sizeof(hf_ledger_file), MADV_RANDOM);
    munlock(file, sizeof(hf_ledger_file));
    mprotect(file, sizeof(hf_ledger_file), PROT_READ | PROT_WRITE);
    return file;
}

static hf_status publish_in(hf_ledger_writer *out, int directory, const char *spool, const hf_ledger_identity *identity,
                            const char *warning, hf_error *error) {
    const file_name draft = name_of(identity, HF_SPOOL_DRAFT_SUFFIX), name = name_of(identity, HF_SPOOL_LEDGER_SUFFIX);
    hf_ledger_writer writer;
    const int fd = openat(directory, draft.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    hf_ledger_file *file = fd < 0 ? NULL : map_draft(fd);
    int cause = file ? ENOSPC : errno;
    const bool is_filled = file && hf_ledger_writer_init(&writer, file, fd, identity);
    if (fd >= 0) close(fd);
    if (is_filled) {
        file->identity.pid_namespace = hf_pid_namespace();
        file->identity.lock_is_lost = !is_locked_at(directory, draft.text);
        if (warning) hf_ledger_warn(&writer, warning);
        if (renameat(directory, draft.text, directory, name.text) == 0) {
            *out = writer;
            return HF_OK;
        }
        cause = errno;
    }
    if (file) munmap(file, sizeof *file);
    unlinkat(directory, draft.text, 0);
    return hf_fail(error, cause == ENOSPC ? HF_ERR_FULL : HF_ERR_IO, "cannot make a ledger in the spool %s: %s", spool,
                   hf_errno_text(cause));
}

hf_status hf_spool_publish(hf_ledger_writer *out, const char *spool, const hf_ledger_identity *identity,
                           const char *warning, hf_error *error) {
    /* Past this limit, ftruncate raises SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(hf_ledger_file))
        return hf_fail(error, HF_ERR_LIMIT, "the file size limit (ulimit -f) is below the %zu MiB of a sparse ledger",
                       (sizeof(hf_ledger_file) >> 20) + 1);
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / ADDRESS_SPACE_PER_LEDGER < sizeof(hf_ledger_file))
        return hf_fail(error, HF_ERR_LIMIT, "a ledger would take %zu MiB of a small address space (ulimit -v)",
                       (sizeof(hf_ledger_file) >> 20) + 1);
    int directory;
    hf_status status = hf_spool_dir_open(&directory, spool, error);
    if (status) return status;
    if (is_crowded(directory))
        status = hf_fail(error, HF_ERR_FULL, "the spool %s holds %d files; is an uplink serving it?", spool,
                         HF_SPOOL_MAX_FILES);
    else
        status = publish_in(out, directory, spool, identity, warning, error);
    close(directory);
    return status;
}

bool hf_spool_needs_uplink(const char *spool) {
    const int directory = open(spool, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) return false;
    struct stat status;
    const bool needed =
        fstat(directory, &status) == 0 && status.st_uid == geteuid() && !is_locked_at(directory, HF_SPOOL_LOCK_NAME);
    close(directory);
    return needed;
}

void hf_spool_hand_over(hf_ledger_file *file, const char *spool, int timeout_ms) {
    char path[HF_SPOOL_PATH_BYTES + sizeof(file_name)];
    snprintf(path, sizeof path, "%s/%s", spool, name_of(&file->identity, HF_SPOOL_LEDGER_SUFFIX).text);
    const int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (mmap(file, sizeof *file, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) return;
    const int64_t deadline_ns = hf_clock_mono_ns() + timeout_ms * HF_NS_PER_MS;
    while (access(path, F_OK) == 0 && hf_clock_mono_ns() < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = 5 * HF_NS_PER_MS}, NULL);
}
