#include "backup/backup.h"

#include <errno.h>
#include <string.h>

#include "backup/archive.h"
#include "base/clock.h"
#include "naming/library.h"

static hf_status put_text(hf_archive_writer *writer, const char *text, hf_error *error) {
    return hf_archive_put(writer, text, strlen(text), error);
}

/* HF_ERR_NOT_FOUND: it does not exist, and nothing was written. */
static hf_status put_file(hf_archive_writer *writer, const char *directory, const char *name, hf_error *error) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autofree char *piece = g_malloc(HF_ARCHIVE_PIECE_BYTES);
    FILE *file = fopen(path, "re");
    const hf_status failure = !file && errno == ENOENT ? HF_ERR_NOT_FOUND : HF_ERR_IO;
    if (!file) return hf_fail(error, failure, "cannot read %s: %s", path, g_strerror(errno));
    hf_status status = put_text(writer, name, error);
    for (size_t size_bytes = 1; !status && size_bytes;) {
        size_bytes = fread(piece, 1, HF_ARCHIVE_PIECE_BYTES, file);
        status = ferror(file) ? hf_fail(error, failure, "cannot read %s: %s", path, g_strerror(errno))
                              : hf_archive_put(writer, piece, size_bytes, error);
    }
    fclose(file);
    return status;
}

/* What the library deletes meanwhile is passed over: it has been replaced by something that comes later. */
static hf_status put_tree(hf_archive_writer *writer, const char *directory, const char *name, hf_error *error) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GDir) children = g_dir_open(path, 0, &failure);
    hf_status status = HF_OK;
    if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOTDIR))
        status = put_file(writer, directory, name, error);
    else if (failure && !g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        status = hf_fail(error, HF_ERR_IO, "%s", failure->message);
    for (const char *child; !status && children && (child = g_dir_read_name(children));) {
        g_autofree char *child_name = g_build_filename(name, child, NULL);
        status = put_tree(writer, directory, child_name, error);
    }
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}

hf_status hf_backup_write(hf_store *store, const char *directory, hf_sink_fn sink, void *context, hf_error *error) {
    static const char *const TREES[] = {HF_LIBRARY_TREES};
    g_autofree char *taken = g_strdup_printf("%" G_GINT64_FORMAT, hf_clock_unix_ms());
    hf_archive_writer *writer = hf_archive_writer_new(sink, context);
    hf_status status = hf_archive_begin(writer, error);
    if (!status) status = put_text(writer, taken, error);
    if (!status) status = put_file(writer, directory, HF_STORE_FORMAT_FILE, error);
    if (!status) status = put_text(writer, HF_STORE_DATABASE_FILE, error);
    if (!status) status = hf_store_copy(store, hf_archive_put, writer, error);
    if (!status) status = put_text(writer, "", error);
    for (size_t i = 0; !status && i < G_N_ELEMENTS(TREES); i++) status = put_tree(writer, directory, TREES[i], error);
    if (!status) status = hf_archive_finish(writer, error);
    hf_archive_writer_free(writer);
    return status;
}

bool hf_backup_is_one(FILE *file) {
    char start[sizeof HF_ARCHIVE_PREFIX];
    return fgets(start, sizeof start, file) && strcmp(start, HF_ARCHIVE_PREFIX) == 0;
}
