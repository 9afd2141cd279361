#include "store/db.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "store/copy.h"

/* Resizing the map under a reader crashes it, so it is mapped once, far larger than the file will get. */
static const size_t MAP_BYTES = (size_t)1 << 42;
enum { MAX_READERS = 512 };

static const char FORMAT_PREFIX[] = "heapfleet store ";

static const char *const TABLE_NAMES[HF_TABLE_COUNT] = {
    [HF_TABLE_COUNTERS] = "counters",
    [HF_TABLE_SERVICES] = "services",
    [HF_TABLE_RELEASES] = "releases",
    [HF_TABLE_INSTANCE_IDS] = "instance_ids",
    [HF_TABLE_IDENTITIES] = "identities",
    [HF_TABLE_PROGRESS] = "progress",
    [HF_TABLE_PEAKS] = "peaks",
    [HF_TABLE_STACK_KEYS] = "stack_keys",
    [HF_TABLE_STACKS] = "stacks",
    [HF_TABLE_LOCATION_KEYS] = "location_keys",
    [HF_TABLE_LOCATIONS] = "locations",
    [HF_TABLE_LOG] = "log",
    [HF_TABLE_ROLLUPS] = "rollups",
    [HF_TABLE_RELEASE_ROLLUPS] = "release_rollups",
    [HF_TABLE_DUE] = "due",
    [HF_TABLE_DETAILS] = "details",
    [HF_TABLE_ROW_LABELS] = "row_labels",
    [HF_TABLE_HORIZONS] = "horizons",
    [HF_TABLE_DELETED] = "deleted",
    [HF_TABLE_LOG_MARKS] = "log_marks",
    [HF_TABLE_NOTES] = "notes",
};

/* LMDB itself lets any number of processes write to one directory. */
hf_status hf_store_lock(int *out_fd, const char *directory, hf_error *error) {
    g_autofree char *path = g_build_filename(directory, HF_STORE_LOCK_FILE, NULL);
    const int fd = g_mkdir_with_parents(directory, 0700) == 0 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
        *out_fd = fd;
        return HF_OK;
    }
    const int cause = errno;
    if (fd >= 0) close(fd);
    if (cause == EWOULDBLOCK)
        return hf_fail(error, HF_ERR_MISMATCH, "another heapfleet server is using the data directory %s", directory);
    return hf_fail(error, HF_ERR_IO, "cannot use %s as the data directory: %s", directory, g_strerror(cause));
}

static hf_status write_format(const char *directory, const char *path, hf_error *error) {
    g_autofree char *data_path = g_build_filename(directory, HF_STORE_DATABASE_FILE, NULL);
    if (g_file_test(data_path, G_FILE_TEST_EXISTS))
        return hf_fail(error, HF_ERR_MISMATCH,
                       "%s has a database but no file named format: it is not heapfleet's, or a restore was cut short",
                       directory);
    g_autofree char *text = g_strdup_printf("%s%d\n", FORMAT_PREFIX, HF_STORE_FORMAT_VERSION);
    g_autoptr(GError) failure = NULL;
    if (g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0644,
                                 &failure))
        return HF_OK;
    return hf_fail(error, HF_ERR_IO, "%s", failure->message);
}

hf_status hf_store_judge_format(const char *text, const char *owner, hf_error *error) {
    g_autofree char *line = g_strstrip(g_strdup(text));
    guint64 version;
    if (!g_str_has_prefix(line, FORMAT_PREFIX) ||
        !g_ascii_string_to_unsigned(line + strlen(FORMAT_PREFIX), 10, 1, INT_MAX, &version, NULL))
        return hf_fail(error, HF_ERR_MISMATCH, "the file format in %s does not name a heapfleet store format", owner);
    if (version > HF_STORE_FORMAT_VERSION)
        return hf_fail(error, HF_ERR_MISMATCH,
                       "%s has format version %d, and this heapfleet reads up to %d; use a newer heapfleet", owner,
                       (int)version, HF_STORE_FORMAT_VERSION);
    return HF_OK;
}

static hf_status check_format(const char *directory, bool may_create, hf_error *error) {
    g_autofree char *path = g_build_filename(directory, HF_STORE_FORMAT_FILE, NULL);
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    if (g_file_get_contents(path, &text, NULL, &failure)) return hf_store_judge_format(text, directory, error);
    if (!g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return hf_fail(error, HF_ERR_IO, "%s", failure->message);
    return may_create ? write_format(directory, path, error)
                      : hf_fail(error, HF_ERR_IO, "%s is not a heapfleet data directory", directory);
}

static int open_tables(hf_store *store) {
    MDB_txn *txn;
    int result = mdb_txn_begin(store->env, NULL, 0, &txn);
    if (result) return result;
    for (int i = 0; !result && i < HF_TABLE_COUNT; i++)
        result = mdb_dbi_open(txn, TABLE_NAMES[i], MDB_CREATE, &store->tables[i]);
    if (!result) return mdb_txn_commit(txn);
    mdb_txn_abort(txn);
    return result;
}

int hf_store_sync(const char *path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return errno;
    const int result = fsync(fd) == 0 ? 0 : errno;
    close(fd);
    return result;
}

static hf_status open_environment(hf_store *store, const char *directory, hf_error *error) {
    int fd, result = mdb_env_create(&store->env);
    if (!result) result = mdb_env_set_mapsize(store->env, MAP_BYTES);
    if (!result) result = mdb_env_set_maxdbs(store->env, HF_TABLE_COUNT);
    if (!result) result = mdb_env_set_maxreaders(store->env, MAX_READERS);
    if (!result) result = mdb_env_open(store->env, directory, MDB_NOTLS, 0600);
    if (!result) result = mdb_env_get_fd(store->env, &fd);
    if (!result && fcntl(fd, F_SETFD, FD_CLOEXEC) != 0) result = errno;
    if (!result) result = open_tables(store);
    if (!result) result = hf_store_sync(directory);
    return result ? hf_fail(error, HF_ERR_IO, "cannot open the store in %s: %s", directory, mdb_strerror(result))
                  : HF_OK;
}

hf_status hf_store_open(hf_store **out, const char *directory, hf_error *error) {
    hf_store *store = g_new0(hf_store, 1);
    store->lock_fd = -1;
    hf_status status = hf_store_lock(&store->lock_fd, directory, error);
    if (!status) status = check_format(directory, true, error);
    if (!status) status = open_environment(store, directory, error);
    if (status)
        hf_store_close(store);
    else
        *out = store;
    return status;
}

hf_status hf_store_open_beside(hf_store **out, const char *directory, hf_error *error) {
    const hf_status status = check_format(directory, false, error);
    if (status) return status;
    hf_store *store = g_new0(hf_store, 1);
    store->lock_fd = -1;
    int result = mdb_env_create(&store->env);
    if (!result) result = mdb_env_set_mapsize(store->env, MAP_BYTES);
    if (!result) result = mdb_env_set_maxreaders(store->env, MAX_READERS);
    if (!result) result = mdb_env_open(store->env, directory, MDB_NOTLS | MDB_RDONLY, 0600);
    if (result) {
        hf_store_close(store);
        return hf_fail(error, HF_ERR_IO, "cannot open the store in %s: %s", directory, mdb_strerror(result));
    }
    *out = store;
    return HF_OK;
}

void hf_store_close(hf_store *store) {
    if (!store) return;
    if (store->env) mdb_env_close(store->env);
    if (store->lock_fd >= 0) close(store->lock_fd);
    g_free(store);
}

hf_status hf_store_read_size(hf_store_size *out, hf_store *store, hf_error *error) {
    int fd;
    struct stat file;
    struct statvfs disk;
    if (mdb_env_get_fd(store->env, &fd) || fstat(fd, &file) || fstatvfs(fd, &disk))
        return hf_fail(error, HF_ERR_IO, "cannot read the store's size: %s", g_strerror(errno));
    hf_view *view;
    hf_status status = hf_view_new(&view, store, error);
    if (status) return status;
    MDB_stat instances;
    status = hf_db_check(mdb_stat(view->txn, store->tables[HF_TABLE_PROGRESS], &instances), error);
    uint64_t held_bytes = 0;
    if (!status) status = hf_view_used_bytes(&held_bytes, view, error);
    hf_view_free(view);
    if (!status)
        *out = (hf_store_size){(uint64_t)file.st_size, disk.f_bavail * disk.f_frsize, instances.ms_entries, held_bytes};
    return status;
}
