/* Kills a backup in the middle of its copy, while it has a snapshot of the store open. */
#include <lmdb.h>
#include <signal.h>

__attribute__((visibility("default"))) int mdb_env_copyfd2(MDB_env *env, mdb_filehandle_t fd, unsigned flags) {
    MDB_txn *snapshot;
    (void)fd;
    (void)flags;
    const int result = mdb_txn_begin(env, NULL, MDB_RDONLY, &snapshot);
    return result ? result : raise(SIGKILL);
}
