/* A save goes beside the journal that it replaces, before or after it by turns, and then the header is pointed at it. A
 * signal cannot split a write within one page. So the file's pages are reused, which costs a fraction of a new file.
 *
 * No fsync: what a power failure leaves of the file fails its checksums, and the host is gone too. */
#include "uplink/journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include "uplink/descriptors.h"
#include "uplink/journal_image.h"

static const uint64_t MAGIC = UINT64_C(0x6c616e72756f6a68); /* "hjournal" */

/* The later place is a multiple of this, so that it stays put while journals vary in size. The gap is a hole. */
enum { PLACE_BYTES = 256 << 10 };
/* A file is made anew once it has needed this many times its journal's size, and this much more. */
enum { MAX_WASTE_FACTOR = 3, MAX_WASTE_BYTES = 64 << 10 };

void hf_journal_file_close(hf_journal_file *file) {
    if (file->is_open) close(file->fd);
    *file = (hf_journal_file){0};
}

static bool write_at(int fd, const hf_journal_header *header, const GByteArray *image, const GByteArray *body) {
    const struct iovec parts[] = {{image->data, image->len}, {body->data, body->len}};
    errno = ENOSPC; /* For a short write. */
    return pwritev(fd, parts, G_N_ELEMENTS(parts), (off_t)header->offset) == (ssize_t)image->len + body->len &&
           pwrite(fd, header, sizeof *header, 0) == sizeof *header;
}

static bool replace(const char *path, const char *draft_path, const hf_journal_header *header, const GByteArray *image,
                    const GByteArray *body) {
    const int fd = open(draft_path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0) return false;
    const bool written = write_at(fd, header, image, body);
    if (close(fd) == 0 && written && rename(draft_path, path) == 0) return true;
    const int cause = errno;
    unlink(draft_path);
    errno = cause;
    return false;
}

static uint64_t place_beside(const hf_journal_header *old, uint64_t size_bytes) {
    if (sizeof *old + size_bytes <= old->offset) return sizeof *old;
    return ((old->offset + old->image_bytes + old->body_bytes) / PLACE_BYTES + 1) * PLACE_BYTES;
}

hf_status hf_journal_save(const hf_journal *journal, hf_journal_file *file, const char *path, const char *draft_path,
                          hf_error *error) {
    g_autoptr(GByteArray) image = hf_journal_encode(journal);
    const GByteArray *body = journal->body;
    hf_journal_header header = {MAGIC, sizeof header, image->len, body->len, XXH3_64bits(body->data, body->len)};
    const uint64_t size_bytes = header.image_bytes + header.body_bytes;
    /* The journals of ended hosts may pile up, so they keep no room for another save. */
    const bool reuses = file->header.magic == MAGIC && !(journal->marks.flags & HF_JOURNAL_ENDED) &&
                        file->largest_bytes <= MAX_WASTE_FACTOR * size_bytes + MAX_WASTE_BYTES;
    if (reuses) header.offset = place_beside(&file->header, size_bytes);
    const bool saved =
        reuses ? write_at(file->fd, &header, image, body) : replace(path, draft_path, &header, image, body);
    const hf_status status = saved ? HF_OK : hf_fail(error, HF_ERR_IO, "%s", strerror(errno));
    file->header = header;
    file->largest_bytes = MAX(file->largest_bytes, size_bytes);
    if (!saved || !reuses) hf_journal_file_close(file);
    return status;
}

static hf_status read_at(void *out, int fd, uint64_t offset, size_t size_bytes) {
    const ssize_t got = pread(fd, out, size_bytes, (off_t)offset);
    return got < 0 ? HF_ERR_IO : (size_t)got == size_bytes ? HF_OK : HF_ERR_MALFORMED;
}

/* A file without a header, as earlier versions write it, is one image. */
static hf_status read_header(hf_journal_file *file) {
    hf_journal_header *header = &file->header;
    struct stat found;
    if (fstat(file->fd, &found) != 0) return HF_ERR_IO;
    const hf_status status = read_at(header, file->fd, 0, sizeof *header);
    if (status) return status;
    file->largest_bytes = (uint64_t)found.st_blocks * 512;
    const uint64_t file_bytes = (uint64_t)found.st_size;
    if (header->magic != MAGIC) *header = (hf_journal_header){.image_bytes = file_bytes};
    const bool fits = (header->offset | header->image_bytes | header->body_bytes) <= INT32_MAX &&
                      header->offset + header->image_bytes + header->body_bytes <= file_bytes;
    return fits ? HF_OK : HF_ERR_MALFORMED;
}

static hf_status open_file(hf_journal_file *file, const char *path) {
    const int fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) return errno == ENOENT || errno == ENOTDIR ? HF_ERR_NOT_FOUND : HF_ERR_IO;
    *file = (hf_journal_file){.is_open = true, .can_stay = hf_descriptor_can_stay(fd), .fd = fd};
    return read_header(file);
}

static hf_status read_body(GByteArray *out, const hf_journal_file *file) {
    const hf_journal_header *header = &file->header;
    g_byte_array_set_size(out, (guint)header->body_bytes);
    const hf_status status = read_at(out->data, file->fd, header->offset + header->image_bytes, out->len);
    return status || XXH3_64bits(out->data, out->len) == header->body_checksum ? status : HF_ERR_MALFORMED;
}

static hf_status read_journal(hf_journal **out, const hf_journal_file *file, uint64_t answered_sequence) {
    const hf_journal_header *header = &file->header;
    g_autofree char *image = g_malloc(header->image_bytes);
    hf_status status = read_at(image, file->fd, header->offset, header->image_bytes);
    if (status) return status;
    hf_journal *journal = hf_journal_decode(image, header->image_bytes);
    if (!journal) return HF_ERR_MALFORMED;
    if (header->body_bytes && journal->sent.head.last_sequence != answered_sequence)
        status = read_body(journal->body, file);
    if (status)
        hf_journal_free(journal);
    else
        *out = journal;
    return status;
}

hf_status hf_journal_load(hf_journal **out, hf_journal_file *file, const char *path, uint64_t answered_sequence,
                          hf_error *error) {
    hf_status status = file->is_open ? HF_OK : open_file(file, path);
    if (!status) status = read_journal(out, file, answered_sequence);
    if (status == HF_ERR_MALFORMED)
        hf_error_set(error, "%s is damaged, or was written by another version", path);
    else if (status)
        hf_error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (status) hf_journal_file_close(file);
    return status;
}
