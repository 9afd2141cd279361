#include "ledger/spool_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ledger/layout.h"

/* FNV-1a, with the NUL, so that the parts cannot run together. */
static uint64_t hash_text(uint64_t hash, const char *text) {
    if (!text) text = "";
    do hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}

unsigned long long hf_spool_destination(const char *server, const char *token, const char *token_file) {
    const uint64_t hash = hash_text(hash_text(hash_text(UINT64_C(0xcbf29ce484222325), server), token), token_file);
    /* Anyone can list the name, and the whole of this hash could be run backwards to a short token. */
    return (hash ^ hash >> 32) & UINT32_MAX;
}

void hf_spool_default_path(char out[HF_SPOOL_PATH_BYTES], unsigned long long destination) {
    const char *parent = faccessat(AT_FDCWD, "/dev/shm", W_OK | X_OK, AT_EACCESS) == 0 ? "/dev/shm" : "/tmp";
    snprintf(out, HF_SPOOL_PATH_BYTES, "%s/heapfleet-%u-v%d-%08llx", parent, geteuid(), HF_LEDGER_VERSION, destination);
}

const char *hf_errno_text(int number) {
    const char *text = strerrordesc_np(number);
    return text ? text : "Unknown error";
}

/* Leaves errno as the last mkdir set it. */
static bool make_directories(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

static hf_status check_directory(int fd, const char *path, hf_error *error) {
    struct stat directory, link;
    if (fstat(fd, &directory) != 0 || lstat(path, &link) != 0)
        return hf_fail(error, HF_ERR_IO, "cannot examine the spool %s: %s", path, hf_errno_text(errno));
    const uid_t user = geteuid();
    if (directory.st_uid != user || (link.st_uid != user && link.st_uid != 0))
        return hf_fail(error, HF_ERR_MISMATCH, "the spool %s belongs to another user (%u, not %u)", path,
                       directory.st_uid != user ? directory.st_uid : link.st_uid, user);
    if (directory.st_mode & S_IWOTH)
        return hf_fail(error, HF_ERR_MISMATCH, "anyone may write to the spool %s; use a directory inside it", path);
    if (faccessat(fd, ".", W_OK | X_OK, AT_EACCESS) != 0)
        return hf_fail(error, HF_ERR_IO, "cannot write to the spool %s: %s", path, hf_errno_text(errno));
    return HF_OK;
}

hf_status hf_spool_dir_open(int *out_fd, const char *given_path, hf_error *error) {
    char path[HF_SPOOL_PATH_BYTES];
    size_t length = strlen(given_path);
    if (length >= sizeof path)
        return hf_fail(error, HF_ERR_LIMIT, "the spool's path is over %d bytes long", HF_SPOOL_PATH_BYTES - 1);
    if (!length) return hf_fail(error, HF_ERR_IO, "the spool's path is empty");
    /* With a slash at the end, lstat would follow a link. */
    while (length > 1 && given_path[length - 1] == '/') length--;
    memcpy(path, given_path, length);
    path[length] = '\0';

    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int fd = open(path, flags);
    if (fd < 0 && errno == ENOENT) {
        if (!make_directories(path))
            return hf_fail(error, HF_ERR_IO, "cannot create the spool %s: %s", path, hf_errno_text(errno));
        fd = open(path, flags);
    }
    if (fd < 0) {
        const int cause = errno;
        struct stat status;
        if (cause == EACCES && stat(path, &status) == 0 && status.st_uid != geteuid())
            return hf_fail(error, HF_ERR_MISMATCH, "the spool %s belongs to another user (%u, not %u)", path,
                           status.st_uid, geteuid());
        return hf_fail(error, HF_ERR_IO, "cannot open the spool %s: %s", path, hf_errno_text(cause));
    }
    const hf_status status = check_directory(fd, path, error);
    if (status)
        close(fd);
    else
        *out_fd = fd;
    return status;
}

bool hf_file_lock(int fd) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool hf_file_is_locked(int fd) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

uint64_t hf_pid_namespace(void) {
    struct stat status;
    /* All threads are in the same one, and thread-self would have the kernel make up three more entries. */
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

void hf_hex(char *out, const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < 2 * count; i++) out[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    out[2 * count] = '\0';
}
