/* Opening a ledger, and what it says of its host: who it is, how old, and whether it lives. */
#include "ledger/reader_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "ledger/spool_dir.h"

hf_status hf_ledger_corrupt(const hf_ledger_reader *reader, const char *what, hf_error *error) {
    return hf_fail(error, HF_ERR_MALFORMED, "the ledger %s is corrupt: %s", reader->path, what);
}

hf_status hf_ledger_copy(void *out, const hf_ledger_reader *reader, size_t offset, size_t size_bytes, hf_error *error) {
    const ssize_t copied = pread(reader->fd, out, size_bytes, (off_t)offset);
    if (copied < 0) return hf_fail(error, HF_ERR_IO, "cannot read the ledger %s: %s", reader->path, g_strerror(errno));
    return (size_t)copied == size_bytes ? HF_OK : hf_ledger_corrupt(reader, "it is cut short", error);
}

const char *hf_ledger_keep_text(hf_ledger_reader *reader, char *field, size_t field_bytes) {
    field[field_bytes - 1] = '\0';
    /* One byte for another, so that the text stays within its limit. */
    for (const char *bad; !g_utf8_validate(field, -1, &bad);) field[bad - field] = '?';
    return g_string_chunk_insert_const(reader->texts, field);
}

static bool has_label(const hf_identity *identity, const char *name) {
    for (size_t i = 0; i < identity->label_count; i++)
        if (strcmp(identity->labels[i].name, name) == 0) return true;
    return false;
}

static hf_status take_description(hf_ledger_reader *reader, hf_ledger_description *stored, hf_error *error) {
    hf_identity *identity = &reader->identity;
    if (!stored->sample_bytes || stored->sample_bytes > INT64_MAX || !stored->push_interval_ns ||
        stored->push_interval_ns > INT64_MAX || !*stored->service || stored->label_count > HF_MAX_LABELS)
        return hf_ledger_corrupt(reader, "its settings are impossible", error);
    identity->sample_bytes = stored->sample_bytes;
    identity->push_interval_ns = stored->push_interval_ns;
    identity->service = hf_ledger_keep_text(reader, stored->service, sizeof stored->service);
    identity->version = hf_ledger_keep_text(reader, stored->version, sizeof stored->version);
    identity->allocator = hf_ledger_keep_text(reader, stored->allocator, sizeof stored->allocator);
    for (hf_ledger_label *label = stored->labels; label < stored->labels + stored->label_count; label++) {
        const char *name = hf_ledger_keep_text(reader, label->name, sizeof label->name);
        if (!hf_ledger_is_label_name(name) || has_label(identity, name))
            return hf_ledger_corrupt(reader, "a label has a bad name", error);
        identity->labels[identity->label_count++] =
            (hf_label){name, hf_ledger_keep_text(reader, label->value, sizeof label->value)};
    }
    return HF_OK;
}

static hf_status read_identity(hf_ledger_reader *reader, hf_error *error) {
    hf_ledger_identity stored = {0};
    struct stat file;
    if (fstat(reader->fd, &file) != 0 || !S_ISREG(file.st_mode) || pread(reader->fd, &stored, sizeof stored, 0) < 0 ||
        stored.magic != HF_LEDGER_MAGIC)
        return hf_fail(error, HF_ERR_MALFORMED, "%s is not a ledger", reader->path);
    if (stored.version != HF_LEDGER_VERSION)
        return hf_fail(error, HF_ERR_MISMATCH, "the ledger %s has version %u, and this program reads version %d",
                       reader->path, stored.version, HF_LEDGER_VERSION);
    if (file.st_size < (off_t)sizeof(hf_ledger_file)) return hf_ledger_corrupt(reader, "it is cut short", error);
    if (stored.start_mono_ns < 0 || stored.pid == 0 || stored.pid > INT32_MAX)
        return hf_ledger_corrupt(reader, "its process is impossible", error);

    hf_identity *identity = &reader->identity;
    memcpy(identity->instance_id, stored.instance_id, HF_INSTANCE_ID_BYTES);
    memcpy(identity->parent_id, stored.parent_id, HF_INSTANCE_ID_BYTES);
    identity->start_unix_ns = MAX(stored.start_unix_ns, 0);
    identity->pid = stored.pid;
    identity->warning = "";
    reader->start_mono_ns = stored.start_mono_ns;
    reader->lock_is_lost = stored.lock_is_lost != 0;
    reader->is_on_demand = stored.is_on_demand != 0;
    reader->local_pid = stored.pid_namespace && stored.pid_namespace == hf_pid_namespace() ? stored.pid : 0;
    return take_description(reader, &stored.description, error);
}

hf_status hf_ledger_reader_new(hf_ledger_reader **out, const char *path, hf_error *error) {
    const int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        const int cause = errno;
        const bool no_file = cause == ELOOP || cause == EISDIR || cause == ENXIO;
        hf_error_set(error, "cannot open the ledger %s: %s", path, g_strerror(cause));
        return cause == ENOENT ? HF_ERR_NOT_FOUND : no_file ? HF_ERR_MALFORMED : HF_ERR_IO;
    }
    fcntl(fd, F_SETFL, O_NONBLOCK | O_NOATIME); /* Each read is cheaper for it. Only the file's owner may ask. */
    hf_ledger_reader *reader = g_new0(hf_ledger_reader, 1);
    reader->fd = fd;
    reader->path = g_strdup(path);
    reader->texts = g_string_chunk_new(512);
    reader->allocated = g_array_new(FALSE, TRUE, sizeof(hf_tally));
    reader->modules = g_ptr_array_new_with_free_func(g_free);
    reader->text_pairs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const hf_status status = read_identity(reader, error);
    if (status)
        hf_ledger_reader_free(reader);
    else
        *out = reader;
    return status;
}

void hf_ledger_reader_free(hf_ledger_reader *reader) {
    if (!reader) return;
    close(reader->fd);
    g_free(reader->path);
    g_string_chunk_free(reader->texts);
    g_array_unref(reader->allocated);
    g_ptr_array_unref(reader->modules);
    g_hash_table_unref(reader->text_pairs);
    g_free(reader);
}

const hf_identity *hf_ledger_peek_identity(const hf_ledger_reader *reader) { return &reader->identity; }

uint32_t hf_ledger_local_pid(const hf_ledger_reader *reader) { return reader->local_pid; }

bool hf_ledger_is_on_demand(const hf_ledger_reader *reader) { return reader->is_on_demand; }

uint64_t hf_ledger_age_ns(hf_ledger_reader *reader) {
    int64_t age_ns = hf_clock_mono_ns() - reader->start_mono_ns;
    /* The monotonic clock began again if the spool outlived a reboot. */
    if (reader->ended && age_ns < (int64_t)reader->alive_age_ns)
        age_ns = hf_clock_unix_ns() - reader->identity.start_unix_ns;
    reader->clock_age_ns = MAX(MAX(reader->clock_age_ns, reader->alive_age_ns), (uint64_t)MAX(age_ns, 0));
    return reader->clock_age_ns;
}

/* For file systems that lose the lock. The mapping, unlike the pid, does not outlast exec and is never reused. */
static bool is_mapped_by_host(const hf_ledger_reader *reader) {
    if (!reader->local_pid) {
        uint64_t exit_age_ns = 0;
        return HF_LEDGER_COPY(&exit_age_ns, reader, counters.exit_age_ns, NULL) == HF_OK && !exit_age_ns;
    }
    char id[HF_SPOOL_ID_CHARS + 1];
    hf_hex(id, reader->identity.instance_id, HF_INSTANCE_ID_BYTES);
    g_autofree char *path = g_strdup_printf("/proc/%u/maps", reader->local_pid), *maps = NULL;
    /* The list is empty once the first thread has exited, though others may run on. */
    return !g_file_get_contents(path, &maps, NULL, NULL) || !*maps || strstr(maps, id);
}

bool hf_ledger_is_alive(hf_ledger_reader *reader) {
    if (reader->ended) return false;
    const uint64_t age_ns = hf_ledger_age_ns(reader);
    /* The lock can outlast the host, in a child that another thread forked while the ledger was being made. */
    reader->ended = !(reader->lock_is_lost ? is_mapped_by_host(reader) : hf_file_is_locked(reader->fd)) ||
                    (reader->local_pid && kill((pid_t)reader->local_pid, 0) != 0 && errno == ESRCH);
    if (!reader->ended) reader->alive_age_ns = age_ns;
    return !reader->ended;
}

void hf_ledger_stamp_heartbeat(hf_ledger_reader *reader) {
    if (reader->ended) return;
    /* A lost heartbeat only makes the host test the uplink's lock. */
    (void)!pwrite(reader->fd, &reader->alive_age_ns, sizeof reader->alive_age_ns,
                  offsetof(hf_ledger_file, mailbox.heartbeat_age_ns));
}
