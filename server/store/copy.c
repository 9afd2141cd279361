#include "store/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "store/db.h"

typedef struct {
    MDB_env *env;
    int fd, result;
} copier;

/* LMDB copies only to a descriptor. Closing the pipe's other end stops it. */
static gpointer fill_pipe(gpointer context) {
    copier *c = context;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    c->result = mdb_env_copyfd2(c->env, c->fd, MDB_CP_COMPACT);
    close(c->fd);
    return NULL;
}

hf_status hf_store_copy(hf_store *store, hf_sink_fn sink, void *context, hf_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return hf_db_check(errno, error);
    copier c = {store->env, ends[1], 0};
    GThread *thread = g_thread_new("copier", fill_pipe, &c);
    g_autofree char *piece = g_malloc(HF_COPY_PIECE_BYTES);
    hf_status status = HF_OK;
    for (ssize_t size_bytes; !status && (size_bytes = read(ends[0], piece, HF_COPY_PIECE_BYTES));)
        status = size_bytes < 0 ? hf_db_check(errno, error) : sink(context, piece, (size_t)size_bytes, error);
    close(ends[0]);
    g_thread_join(thread);
    if (status || !c.result) return status;
    return hf_fail(error, HF_ERR_IO, "cannot copy the store: %s", mdb_strerror(c.result));
}
