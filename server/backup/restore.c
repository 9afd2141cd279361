#include "backup/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backup/archive.h"
#include "naming/library.h"

typedef struct {
    const hf_backup_source *source;
    hf_archive_reader *reader;
    const char *directory; /* NULL to write nothing. */
    GPtrArray *made;       /* Paths, each directory before what it holds. */
    char *format;
    hf_backup_facts facts;
    hf_error *error;
} restorer;

static hf_status cannot_write(const restorer *r, const char *path) {
    return hf_fail(r->error, HF_ERR_IO, "cannot write %s: %s", path, g_strerror(errno));
}

/* A failure to make one shows when something is made in it. */
static void make_directories(const restorer *r, const char *path) {
    if (access(path, F_OK) == 0 || errno != ENOENT) return;
    g_autofree char *parent = g_path_get_dirname(path);
    if (strcmp(parent, path) != 0) make_directories(r, parent);
    if (mkdir(path, 0700) == 0) g_ptr_array_add(r->made, g_strdup(path));
}

static FILE *create(const restorer *r, const char *path) {
    g_autofree char *home = g_path_get_dirname(path);
    make_directories(r, home);
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) return NULL;
    g_ptr_array_add(r->made, g_strdup(path));
    return fdopen(fd, "w");
}

static hf_status take(const GString **out, const restorer *r) {
    const hf_status status = hf_archive_take(out, r->reader, r->error);
    const bool must_stop = r->source->must_stop && *r->source->must_stop;
    return must_stop ? hf_fail(r->error, HF_ERR_IO, "interrupted") : status;
}

static hf_status expect(const restorer *r, const char *text) {
    const GString *piece;
    const hf_status status = take(&piece, r);
    if (status || (piece->len == strlen(text) && strcmp(piece->str, text) == 0)) return status;
    return hf_archive_damaged(r->reader, "it lacks the store's files", r->error);
}

static hf_status take_file(restorer *r, const char *name) {
    g_autofree char *path = r->directory ? g_build_filename(r->directory, name, NULL) : NULL;
    FILE *file = path ? create(r, path) : NULL;
    hf_status status = path && !file ? cannot_write(r, path) : HF_OK;
    for (const GString *piece; !status && !(status = take(&piece, r)) && piece->len;) {
        if (file && fwrite(piece->str, piece->len, 1, file) != 1) status = cannot_write(r, path);
        r->facts.unpacked_bytes += piece->len;
    }
    return file && fclose(file) != 0 && !status ? cannot_write(r, path) : status;
}

static hf_status take_heading(restorer *r) {
    const GString *piece;
    hf_status status = take(&piece, r);
    if (status) return status;
    r->facts.taken_ms = g_ascii_strtoll(piece->str, NULL, 10);
    if ((status = expect(r, HF_STORE_FORMAT_FILE)) || (status = take(&piece, r))) return status;
    r->format = g_strdup(piece->str);
    status = hf_store_judge_format(r->format, r->source->name, r->error);
    return status ? status : expect(r, "");
}

static bool is_symbol_file(const char *name) {
    static const char *const TREES[] = {HF_LIBRARY_TREES};
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(TREES); i++)
        found |= g_str_has_prefix(name, TREES[i]) && name[strlen(TREES[i])] == '/';
    return found && !strstr(name, "/..") && strlen(name) < PATH_MAX;
}

static hf_status take_files(restorer *r) {
    hf_status status = expect(r, HF_STORE_DATABASE_FILE);
    if (!status) status = take_file(r, HF_STORE_DATABASE_FILE);
    for (const GString *name; !status && !(status = take(&name, r)) && name->len; r->facts.symbol_files++)
        status = is_symbol_file(name->str)
                     ? take_file(r, name->str)
                     : hf_archive_damaged(r->reader, "it names a file that is no part of a data directory", r->error);
    return status ? status : hf_archive_check_end(r->reader, r->error);
}

/* The root of a new file system holds lost+found. */
static hf_status check_empty(const restorer *r) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) entries = g_dir_open(r->directory, 0, &failure);
    if (!entries) return hf_fail(r->error, HF_ERR_IO, "%s", failure->message);
    for (const char *name; (name = g_dir_read_name(entries));)
        if (strcmp(name, HF_STORE_LOCK_FILE) != 0 && strcmp(name, "lost+found") != 0)
            return hf_fail(r->error, HF_ERR_MISMATCH,
                           "%s is not empty, and a restore overwrites nothing; move it aside, or name a new directory",
                           r->directory);
    return HF_OK;
}

static hf_status claim_directory(int *out_lock_fd, const restorer *r) {
    g_autofree char *lock = g_build_filename(r->directory, HF_STORE_LOCK_FILE, NULL);
    make_directories(r, r->directory);
    const bool had_lock = access(lock, F_OK) == 0;
    const hf_status status = hf_store_lock(out_lock_fd, r->directory, r->error);
    if (status) return status;
    if (!had_lock) g_ptr_array_add(r->made, g_steal_pointer(&lock));
    return check_empty(r);
}

static hf_status sync_made(const restorer *r, guint first) {
    for (guint i = first; i < r->made->len; i++) {
        const char *path = r->made->pdata[i];
        g_autofree char *home = g_path_get_dirname(path);
        if ((errno = hf_store_sync(path)) || (errno = hf_store_sync(home))) return cannot_write(r, path);
    }
    return HF_OK;
}

/* The format file makes it a store, so it comes once all else is on the disk. */
static hf_status seal(const restorer *r) {
    const hf_status status = sync_made(r, 0);
    if (status) return status;
    g_autofree char *path = g_build_filename(r->directory, HF_STORE_FORMAT_FILE, NULL);
    FILE *file = create(r, path);
    const bool written = file && fputs(r->format, file) >= 0;
    return file && fclose(file) == 0 && written ? sync_made(r, r->made->len - 1) : cannot_write(r, path);
}

static hf_status read_backup(hf_backup_facts *out, const hf_backup_source *source, const char *directory,
                             hf_error *error) {
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
    restorer r = {source, .directory = directory, .made = made, .error = error};
    int lock_fd = -1;
    hf_status status = hf_archive_reader_new(&r.reader, source->file, source->name, error);
    if (status) return status;
    status = take_heading(&r);
    if (!status && directory) status = claim_directory(&lock_fd, &r);
    if (!status) status = take_files(&r);
    if (!status && directory) status = seal(&r);
    if (!status) *out = r.facts;
    for (guint i = made->len; status && i--;) remove(made->pdata[i]);
    if (lock_fd >= 0) close(lock_fd);
    hf_archive_reader_free(r.reader);
    g_free(r.format);
    return status;
}

hf_status hf_backup_check(hf_backup_facts *out, const hf_backup_source *source, hf_error *error) {
    return read_backup(out, source, NULL, error);
}

hf_status hf_backup_restore(hf_backup_facts *out, const hf_backup_source *source, const char *directory,
                            hf_error *error) {
    return read_backup(out, source, directory, error);
}
