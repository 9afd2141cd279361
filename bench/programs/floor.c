/* The least that a durable push can cost: libmicrohttpd, and a group commit to LMDB of each body, unparsed.
 * Usage: floor DIRECTORY. It prints its loopback port, and serves until it is killed. */
#include <glib.h>
#include <lmdb.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/eventfd.h>

typedef struct {
    struct MHD_Connection *connection;
    GByteArray *body;
    bool is_stored;
} request;

static GAsyncQueue *waiting, *stored;
static int wake_fd;
static struct MHD_Response *applied;

static void check(int result) {
    if (result) g_error("%s", mdb_strerror(result));
}

static void *write_groups(void *env) {
    g_autoptr(GPtrArray) group = g_ptr_array_new();
    for (size_t number = 0;; g_ptr_array_set_size(group, 0)) {
        for (void *r = g_async_queue_pop(waiting); r; r = g_async_queue_try_pop(waiting)) g_ptr_array_add(group, r);
        MDB_txn *txn;
        MDB_dbi table;
        check(mdb_txn_begin(env, NULL, 0, &txn));
        check(mdb_dbi_open(txn, NULL, MDB_INTEGERKEY, &table));
        for (guint i = 0; i < group->len; i++, number++) {
            const GByteArray *body = ((request *)group->pdata[i])->body;
            MDB_val key = {sizeof number, &number}, value = {body->len, body->data};
            check(mdb_put(txn, table, &key, &value, MDB_APPEND));
        }
        check(mdb_txn_commit(txn));
        for (guint i = 0; i < group->len; i++) g_async_queue_push(stored, group->pdata[i]);
        eventfd_write(wake_fd, 1);
    }
    return NULL;
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *upload, size_t *upload_bytes, void **slot) {
    (void)context, (void)path, (void)method, (void)version;
    request *r = *slot;
    if (!r) {
        *slot = g_memdup2(&(request){connection, g_byte_array_new(), false}, sizeof *r);
    } else if (*upload_bytes) {
        g_byte_array_append(r->body, (const uint8_t *)upload, (guint)*upload_bytes);
        *upload_bytes = 0;
    } else if (!r->is_stored) {
        r->is_stored = true;
        MHD_suspend_connection(connection);
        g_async_queue_push(waiting, r);
    } else {
        g_byte_array_unref(r->body);
        g_free(r);
        return MHD_queue_response(connection, MHD_HTTP_OK, applied);
    }
    return MHD_YES;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    MDB_env *env;
    check(mdb_env_create(&env));
    check(mdb_env_set_mapsize(env, (size_t)1 << 40));
    check(mdb_env_open(env, argv[1], 0, 0600));
    waiting = g_async_queue_new();
    stored = g_async_queue_new();
    wake_fd = eventfd(0, EFD_NONBLOCK);
    applied = MHD_create_response_from_buffer(2, "\x08\x01", MHD_RESPMEM_PERSISTENT);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Daemon *daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, NULL,
                                                 MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_END);
    if (!daemon) g_error("cannot listen");
    g_thread_unref(g_thread_new("writer", write_groups, env));
    printf("%d\n", MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    for (;;) {
        struct pollfd watched[] = {{wake_fd, POLLIN, 0},
                                   {MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0}};
        MHD_UNSIGNED_LONG_LONG timeout_ms = 1000;
        MHD_get_timeout(daemon, &timeout_ms);
        poll(watched, 2, (int)timeout_ms);
        eventfd_t wakes;
        if (watched[0].revents) eventfd_read(wake_fd, &wakes);
        for (request *r; (r = g_async_queue_try_pop(stored));) MHD_resume_connection(r->connection);
        MHD_run(daemon);
    }
}
