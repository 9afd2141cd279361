/* Under `symbols` in the data directory:
 *
 *     names/BUILD                the best table so far
 *     supplements/               dwz's files as they came, since any later upload may need one
 *     waiting/SUPPLEMENT/BUILD   a debug file as it came, until its supplement does
 *     incoming/                  spools */
#include "naming/library.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const hf_worker_limits DEFAULT_LIMITS = {.memory_bytes = UINT64_C(8) << 30, .seconds = 1200};

struct hf_library {
    char *names, *supplements, *waiting, *incoming;
    hf_indexer indexer;
    hf_library_sharer share; /* May be NULL. */
    void *share_context;
    GMutex lock; /* Held from judging what is on the disk to changing it. */
};

static GStrv list(const char *path) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

hf_library *hf_library_new(const char *data_directory, hf_worker_limits limits) {
    hf_library *library = g_new0(hf_library, 1);
    library->names = g_build_filename(data_directory, "symbols", "names", NULL);
    library->supplements = g_build_filename(data_directory, "symbols", "supplements", NULL);
    library->waiting = g_build_filename(data_directory, "symbols", "waiting", NULL);
    library->incoming = g_build_filename(data_directory, "symbols", "incoming", NULL);
    library->indexer.supplements = library->supplements;
    library->indexer.limits.memory_bytes = limits.memory_bytes ? limits.memory_bytes : DEFAULT_LIMITS.memory_bytes;
    library->indexer.limits.seconds = limits.seconds ? limits.seconds : DEFAULT_LIMITS.seconds;
    g_mutex_init(&library->lock);
    g_auto(GStrv) left = list(library->incoming);
    for (char **name = left; *name; name++) {
        g_autofree char *path = g_build_filename(library->incoming, *name, NULL);
        unlink(path);
    }
    return library;
}

void hf_library_stop(hf_library *library) { library->indexer.stopping = true; }

bool hf_library_is_stopping(const hf_library *library) { return library->indexer.stopping; }

void hf_library_free(hf_library *library) {
    if (!library) return;
    g_mutex_clear(&library->lock);
    g_free(library->names);
    g_free(library->supplements);
    g_free(library->waiting);
    g_free(library->incoming);
    g_free(library);
}

const char *hf_library_spool_directory(const hf_library *library) { return library->incoming; }

hf_name_table *hf_library_open_table(const hf_library *library, const char *build_id) {
    g_autofree char *path = g_build_filename(library->names, build_id, NULL);
    return hf_name_table_open(path);
}

char *hf_library_awaited_supplement(const hf_library *library, const char *build_id) {
    g_auto(GStrv) supplements = list(library->waiting);
    for (char **supplement = supplements; *supplement; supplement++) {
        g_autofree char *path = g_build_filename(library->waiting, *supplement, build_id, NULL);
        if (access(path, F_OK) == 0) return g_strdup(*supplement);
    }
    return NULL;
}

static hf_build_id_text text_of(const hf_build_id *id) { return hf_build_id_format(id->bytes, id->size_bytes); }

void hf_library_share(hf_library *library, hf_library_sharer share, void *context) {
    library->share = share;
    library->share_context = context;
}

static hf_status share(const hf_library *library, const hf_indexed *file, int fd, hf_error *error) {
    if (!library->share) return HF_OK;
    return library->share(library->share_context, text_of(&file->build_id).text, file->is_supplement, fd, error);
}

static hf_status keep_better_table(hf_addition *addition, hf_library *library, const char *build_id, hf_spool *made,
                                   hf_error *error) {
    g_autofree char *path = g_build_filename(library->names, build_id, NULL);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&library->lock);
    (void)locked;
    g_autoptr(hf_name_table) fresh = hf_name_table_open(made->path), old = hf_name_table_open(path);
    if (!fresh) return hf_fail(error, HF_ERR_IO, "its names were not saved whole");
    addition->is_used = !old || hf_name_table_is_better(fresh, old);
    if (!addition->is_used) return hf_name_table_learn_layout(path, fresh, error);
    const hf_status status = old ? hf_name_table_learn_layout(made->path, old, error) : HF_OK;
    return status ? status : hf_spool_keep(made, path, error);
}

static hf_status index_file(hf_addition *out, hf_library *library, int fd, const char *expected, hf_error *error) {
    hf_spool table = {0};
    *out = (hf_addition){0};
    hf_status status = hf_spool_open(&table, library->incoming, error);
    if (!status) status = hf_indexer_run(&out->file, &library->indexer, fd, table.fd, error);
    if (!status && expected && strcmp(expected, text_of(&out->file.build_id).text) != 0)
        status = hf_fail(error, HF_ERR_MISMATCH, "it is of another build, %s", text_of(&out->file.build_id).text);
    if (!status && !out->file.is_supplement) status = share(library, &out->file, table.fd, error);
    if (!status && !out->file.is_supplement)
        status = keep_better_table(out, library, text_of(&out->file.build_id).text, &table, error);
    hf_spool_close(&table);
    return status;
}

/* A file that fails stays, since the fault may be the supplement's. */
static void complete_waiting(hf_addition *supplement, hf_library *library, const char *build_id) {
    g_autofree char *home = g_build_filename(library->waiting, build_id, NULL);
    g_auto(GStrv) builds = list(home);
    for (char **build = builds; *build; build++) {
        g_autofree char *path = g_build_filename(home, *build, NULL);
        const int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0) continue;
        hf_addition added;
        hf_error error;
        if (index_file(&added, library, fd, *build, &error))
            hf_error_set(&supplement->file.note, "the debug file of %s still cannot be used: %s", *build,
                         error.message);
        else if (!added.file.missing_supplement.size_bytes && unlink(path) == 0)
            supplement->completed++;
        close(fd);
    }
    rmdir(home);
}

static hf_status keep_supplement(hf_addition *addition, hf_library *library, const char *build_id, hf_spool *file,
                                 hf_error *error) {
    g_autofree char *path = hf_debug_file_path(library->supplements, build_id);
    g_mutex_lock(&library->lock);
    const hf_status status = hf_spool_keep(file, path, error);
    g_mutex_unlock(&library->lock);
    addition->is_used = true;
    if (!status) complete_waiting(addition, library, build_id);
    return status;
}

static hf_status add_supplement(hf_addition *addition, hf_library *library, hf_spool *file, hf_error *error) {
    if (*addition->file.note.message) return hf_fail(error, HF_ERR_MALFORMED, "%s", addition->file.note.message);
    const hf_status status = share(library, &addition->file, file->fd, error);
    return status ? status : keep_supplement(addition, library, text_of(&addition->file.build_id).text, file, error);
}

hf_status hf_library_adopt(hf_library *library, const char *build_id, bool is_supplement, hf_spool *file,
                           hf_error *error) {
    hf_addition addition = {0};
    if (!g_regex_match_simple("^([0-9a-f]{2}){1,64}\\z", build_id, G_REGEX_RAW, 0))
        return hf_fail(error, HF_ERR_MALFORMED, "it has no build id");
    if (is_supplement) return keep_supplement(&addition, library, build_id, file, error);
    g_autoptr(hf_name_table) table = hf_name_table_open(file->path);
    if (!table) return hf_fail(error, HF_ERR_MALFORMED, "it is no table of names that this heapfleet reads");
    return keep_better_table(&addition, library, build_id, file, error);
}

/* Keeps the file for its supplement, unless that has come while the file was being read. */
static hf_status await_supplement(hf_addition *addition, hf_library *library, hf_spool *file, hf_error *error) {
    const hf_build_id_text build = text_of(&addition->file.build_id);
    const hf_build_id_text supplement = text_of(&addition->file.missing_supplement);
    g_autofree char *supplement_path = hf_debug_file_path(library->supplements, supplement.text);
    g_autofree char *path = g_build_filename(library->waiting, supplement.text, build.text, NULL);
    g_mutex_lock(&library->lock);
    const bool has_come = access(supplement_path, F_OK) == 0;
    const hf_status status = has_come ? HF_OK : hf_spool_keep(file, path, error);
    g_mutex_unlock(&library->lock);
    return has_come ? index_file(addition, library, file->fd, NULL, error) : status;
}

hf_status hf_library_add(hf_addition *out, hf_library *library, hf_spool *file, const char *expected, hf_error *error) {
    const hf_status status = index_file(out, library, file->fd, expected, error);
    if (status) return status;
    if (out->file.is_supplement) return add_supplement(out, library, file, error);
    return out->file.missing_supplement.size_bytes ? await_supplement(out, library, file, error) : HF_OK;
}

static bool is_old(const char *path, int64_t before_ms) {
    struct stat file;
    return lstat(path, &file) == 0 && file.st_mtim.tv_sec * 1000 + file.st_mtim.tv_nsec / 1000000 < before_ms;
}

GHashTable *hf_library_list_old(const hf_library *library, int64_t before_ms) {
    GHashTable *builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) names = list(library->names);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(library->names, *name, NULL);
        if (is_old(path, before_ms)) g_hash_table_add(builds, g_strdup(*name));
    }
    return builds;
}

/* `only` is NULL for files of any name. */
static void remove_old_in(const char *directory, GHashTable *only, int64_t before_ms) {
    g_auto(GStrv) names = list(directory);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        if (only && !g_hash_table_contains(only, *name)) continue;
        if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK)) remove_old_in(path, NULL, before_ms);
        if (is_old(path, before_ms)) (void)remove(path); /* A directory goes only if it is empty. */
    }
}

void hf_library_remove_old(hf_library *library, GHashTable *builds, int64_t before_ms) {
    g_mutex_lock(&library->lock);
    remove_old_in(library->names, builds, before_ms);
    remove_old_in(library->supplements, NULL, before_ms);
    remove_old_in(library->waiting, NULL, before_ms);
    g_mutex_unlock(&library->lock);
}
