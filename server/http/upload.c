#include "http/upload.h"

enum { PIECE_BYTES = 1 << 20, MAX_UPLOADS = 64, DISK_THREADS = 2, ANSWER_THREADS = 2 };

struct hf_file_upload {
    /* The network thread's own. libmicrohttpd may hand over further chunks of a connection that was just suspended. */
    GByteArray *arriving;
    bool is_writing;

    /* Another thread's while the connection is suspended. */
    hf_exchange *exchange; /* NULL once that has ended. */
    GByteArray *piece;
    hf_spool file;
    hf_status status;
    hf_error error;
};

static void write_piece(hf_file_upload *upload, GByteArray *piece, const hf_server *server) {
    if (!upload->status && !upload->file.path)
        upload->status =
            hf_spool_open(&upload->file, hf_library_spool_directory(server->suppliers.library), &upload->error);
    if (!upload->status) upload->status = hf_spool_write(&upload->file, piece->data, piece->len, &upload->error);
    g_byte_array_set_size(piece, 0);
}

static hf_response refusal(const hf_file_upload *upload) {
    return hf_response_problem(MHD_HTTP_INSUFFICIENT_STORAGE, "%s", upload->error.message);
}

static void disk_job(void *job, void *server) {
    hf_file_upload *upload = job;
    if (upload->exchange) {
        write_piece(upload, upload->piece, server);
        if (upload->status) hf_spool_close(&upload->file);
        hf_exchange_resume(upload->exchange);
        return;
    }
    hf_spool_close(&upload->file);
    g_byte_array_unref(upload->arriving);
    g_byte_array_unref(upload->piece);
    g_free(upload);
}

static void answer_job(void *job, void *server) {
    hf_exchange *exchange = job;
    hf_file_upload *upload = exchange->upload;
    write_piece(upload, upload->arriving, server);
    exchange->file = &upload->file;
    const hf_response response = upload->status ? refusal(upload) : hf_dispatch(exchange);
    hf_spool_close(&upload->file);
    hf_exchange_finish(exchange, response);
}

void hf_upload_start_threads(hf_server *server) {
    server->upload_writers = g_thread_pool_new(disk_job, server, DISK_THREADS, TRUE, NULL);
    server->upload_workers = g_thread_pool_new(answer_job, server, ANSWER_THREADS, TRUE, NULL);
}

void hf_upload_stop_threads(hf_server *server) {
    g_thread_pool_free(server->upload_workers, FALSE, TRUE);
    g_thread_pool_free(server->upload_writers, FALSE, TRUE);
}

hf_response hf_upload_begin(hf_exchange *exchange) {
    if (exchange->server->upload_count >= MAX_UPLOADS)
        return hf_response_problem(MHD_HTTP_SERVICE_UNAVAILABLE, "%d files are being uploaded already", MAX_UPLOADS);
    exchange->server->upload_count++;
    exchange->upload = g_new(hf_file_upload, 1);
    *exchange->upload = (hf_file_upload){g_byte_array_new(), .exchange = exchange, .piece = g_byte_array_new()};
    return (hf_response){0};
}

void hf_upload_take(hf_exchange *exchange, const char *data, size_t size_bytes) {
    hf_file_upload *upload = exchange->upload;
    g_byte_array_append(upload->arriving, (const uint8_t *)data, (guint)size_bytes);
    if (upload->is_writing || upload->arriving->len < PIECE_BYTES) return;
    GByteArray *emptied = upload->piece;
    upload->piece = upload->arriving;
    upload->arriving = emptied;
    upload->is_writing = true;
    MHD_suspend_connection(exchange->connection);
    exchange->server->suspended_count++;
    g_thread_pool_push(exchange->server->upload_writers, upload, NULL);
}

void hf_upload_resumed(hf_exchange *exchange) {
    hf_file_upload *upload = exchange->upload;
    if (upload->is_writing && upload->status && !exchange->response.code) exchange->response = refusal(upload);
    upload->is_writing = false;
}

void hf_upload_answer(hf_exchange *exchange) { g_thread_pool_push(exchange->server->upload_workers, exchange, NULL); }

void hf_upload_end(hf_exchange *exchange) {
    exchange->server->upload_count--;
    exchange->upload->exchange = NULL;
    g_thread_pool_push(exchange->server->upload_writers, g_steal_pointer(&exchange->upload), NULL);
}
