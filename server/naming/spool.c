#include "naming/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { RESERVED_DISK_BYTES = 256 << 20, WRITE_BACK_BYTES = 8 << 20 };

static hf_status cannot(const char *what, hf_error *error) {
    return hf_fail(error, HF_ERR_FULL, "the server cannot %s the file: %s", what, g_strerror(errno));
}

hf_status hf_spool_open(hf_spool *out, const char *directory, hf_error *error) {
    g_autofree char *path = g_build_filename(directory, "XXXXXX", NULL);
    const int fd = g_mkdir_with_parents(directory, 0700) == 0 ? g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600) : -1;
    if (fd < 0) return cannot("create", error);
    *out = (hf_spool){.path = g_steal_pointer(&path), .fd = fd};
    return HF_OK;
}

hf_status hf_spool_write(hf_spool *spool, const void *data, size_t size_bytes, hf_error *error) {
    struct statvfs disk;
    if (fstatvfs(spool->fd, &disk) == 0 && disk.f_bavail * disk.f_frsize < size_bytes + RESERVED_DISK_BYTES)
        return hf_fail(error, HF_ERR_FULL, "the file would leave less than %d MiB of the server's disk free",
                       RESERVED_DISK_BYTES >> 20);
    for (size_t done = 0; done < size_bytes;) {
        const ssize_t written = write(spool->fd, (const char *)data + done, size_bytes - done);
        if (written < 0) return cannot("write", error);
        done += (size_t)written;
    }
    /* Gigabytes of unwritten pages would queue ahead of the store's commits. */
    if (spool->size_bytes % WRITE_BACK_BYTES + size_bytes >= WRITE_BACK_BYTES)
        sync_file_range(spool->fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    spool->size_bytes += size_bytes;
    return HF_OK;
}

hf_status hf_spool_keep(hf_spool *spool, const char *path, hf_error *error) {
    g_autofree char *home = g_path_get_dirname(path);
    if (g_mkdir_with_parents(home, 0700) != 0 || fsync(spool->fd) != 0 || rename(spool->path, path) != 0)
        return cannot("keep", error);
    g_clear_pointer(&spool->path, g_free);
    close(spool->fd);
    const int directory = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const hf_status status = directory >= 0 && fsync(directory) == 0 ? HF_OK : cannot("keep", error);
    if (directory >= 0) close(directory);
    return status;
}

void hf_spool_close(hf_spool *spool) {
    if (!spool->path) return;
    unlink(spool->path);
    close(spool->fd);
    g_clear_pointer(&spool->path, g_free);
}
