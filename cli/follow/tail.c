#include "cli/follow/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { IDLE_MS = 100 };

static hf_status fail(hf_error *error, int number) {
    return hf_fail(error, number == ENOENT ? HF_ERR_NOT_FOUND : HF_ERR_IO, "cannot read it: %s", g_strerror(number));
}

static hf_status open_path(hf_tail *tail, hf_error *error) {
    const bool is_stdin = strcmp(tail->path, "-") == 0;
    const int fd = is_stdin ? dup(STDIN_FILENO) : open(tail->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return fail(error, errno);
    struct stat file;
    const int fault = fstat(fd, &file) != 0 ? errno : S_ISDIR(file.st_mode) ? EISDIR : 0;
    if (fault) {
        close(fd);
        return fail(error, fault);
    }
    hf_tail_close(tail);
    tail->fd = fd;
    tail->is_stream = is_stdin || !S_ISREG(file.st_mode);
    tail->offset = 0;
    tail->kept_bytes = 0;
    return HF_OK;
}

hf_status hf_tail_open(hf_tail *tail, const char *path, hf_error *error) {
    *tail = (hf_tail){.path = path, .fd = -1};
    return open_path(tail, error);
}

void hf_tail_close(hf_tail *tail) {
    if (tail->fd >= 0) close(tail->fd);
}

static hf_status read_stream(hf_tail_event *out, hf_tail *tail, hf_error *error) {
    if (poll(&(struct pollfd){.fd = tail->fd, .events = POLLIN}, 1, IDLE_MS) <= 0) return HF_OK;
    const ssize_t got = read(tail->fd, tail->buffer, HF_TAIL_PIECE_BYTES);
    if (got < 0) return errno == EAGAIN || errno == EINTR ? HF_OK : fail(error, errno);
    tail->data = tail->buffer;
    tail->size_bytes = (size_t)got;
    *out = got ? HF_TAIL_DATA : HF_TAIL_END;
    return HF_OK;
}

/* The size would not show a truncation once the file has grown again, so each read overlaps the one before. */
static hf_status read_file(hf_tail_event *out, hf_tail *tail, hf_error *error) {
    const size_t kept = tail->kept_bytes;
    const ssize_t got = pread(tail->fd, tail->buffer, kept + HF_TAIL_PIECE_BYTES, tail->offset - (off_t)kept);
    if (got < 0) return fail(error, errno);
    if ((size_t)got < kept || memcmp(tail->buffer, tail->kept, kept) != 0) {
        tail->offset = 0;
        tail->kept_bytes = 0;
        *out = HF_TAIL_NEW_LOG;
        return HF_OK;
    }
    tail->data = tail->buffer + kept;
    tail->size_bytes = (size_t)got - kept;
    tail->offset += (off_t)tail->size_bytes;
    tail->kept_bytes = MIN((size_t)got, sizeof tail->kept);
    memcpy(tail->kept, tail->buffer + got - tail->kept_bytes, tail->kept_bytes);
    if (tail->size_bytes) *out = HF_TAIL_DATA;
    return HF_OK;
}

/* A writer goes on in the old file for a while after a rotation, so that is left only once the new one has data. The
 * path is looked at before the last read, lest something come between the two. */
static hf_status follow_file(hf_tail_event *out, hf_tail *tail, hf_error *error) {
    struct stat named, held;
    const bool has_successor = stat(tail->path, &named) == 0 && named.st_size > 0 && fstat(tail->fd, &held) == 0 &&
                               (named.st_ino != held.st_ino || named.st_dev != held.st_dev);
    hf_status status = read_file(out, tail, error);
    if (*out != HF_TAIL_IDLE || !has_successor) return status;
    status = open_path(tail, error);
    if (!status) *out = held.st_nlink ? HF_TAIL_NEW_LOG : HF_TAIL_REPLACED;
    return status;
}

hf_status hf_tail_next(hf_tail_event *out, hf_tail *tail, hf_error *error) {
    *out = HF_TAIL_IDLE;
    hf_status status = tail->fd < 0 ? open_path(tail, error) : HF_OK;
    if (!status && tail->is_stream) return read_stream(out, tail, error);
    if (!status) status = follow_file(out, tail, error);
    if (*out == HF_TAIL_IDLE) g_usleep(IDLE_MS * 1000UL);
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}
