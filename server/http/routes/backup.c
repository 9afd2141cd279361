/* A backup is staged whole in a file without a name before any of it is sent, so the client's pace holds up nothing. */
#include "http/exchange.h"

#include <errno.h>
#include <sys/mman.h>

#include "backup/backup.h"

typedef struct {
    hf_server *server;
    hf_spool spool;
    void *mapped;
} stage;

static hf_status write_piece(void *context, const void *data, size_t size_bytes, hf_error *error) {
    stage *s = context;
    hf_error why;
    if (s->server->stopping) return hf_fail(error, HF_ERR_FULL, "the server is stopping");
    if (!hf_spool_write(&s->spool, data, size_bytes, &why)) return HF_OK;
    return hf_fail(error, HF_ERR_FULL, "cannot stage the backup: %s; `heapfleet backup --data DIR` needs no room there",
                   why.message);
}

static void release(void *context) {
    stage *s = context;
    if (s->mapped) munmap(s->mapped, s->spool.size_bytes);
    s->server->is_backing_up = false;
    g_free(s);
}

static hf_status map(stage *s, hf_error *error) {
    void *mapped = mmap(NULL, s->spool.size_bytes, PROT_READ, MAP_SHARED, s->spool.fd, 0);
    if (mapped == MAP_FAILED) return hf_fail(error, HF_ERR_IO, "cannot map the backup: %s", g_strerror(errno));
    madvise(s->mapped = mapped, s->spool.size_bytes, MADV_SEQUENTIAL);
    return HF_OK;
}

static hf_status answer(hf_reply *out, hf_request *request, hf_error *error) {
    hf_server *server = request->server;
    if (atomic_exchange(&server->is_backing_up, true))
        return hf_fail(error, HF_ERR_FULL, "another backup is being made or sent");
    stage *s = g_new0(stage, 1);
    s->server = server;
    hf_status status = hf_spool_open(&s->spool, hf_library_spool_directory(server->suppliers.library), error);
    if (!status) status = hf_backup_write(server->store, server->data_directory, write_piece, s, error);
    if (!status) status = map(s, error);
    hf_spool_close(&s->spool);
    if (status)
        release(s);
    else
        *out = (hf_reply){.bytes = g_bytes_new_with_free_func(s->mapped, s->spool.size_bytes, release, s),
                          .content_type = "application/octet-stream",
                          .download = {"heapfleet.backup"}};
    return status;
}

const hf_route hf_route_backup = {"/api/v1/backup", .answer = answer, .role = HF_ROLE_ADMIN};
