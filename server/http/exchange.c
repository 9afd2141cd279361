#include "http/exchange.h"

#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/units.h"
#include "http/access.h"
#include "http/upload.h"

enum {
    MAX_FORM_BYTES = 1 << 20,
    MAX_OPEN_FORM_BYTES = 4 << 10, /* Of a form that needs no token. */
    MAX_BUFFERED_BYTES = 256 << 20,
    /* Small bodies may use this much more, so that a few stalled uploads cannot shut out a fleet's ordinary pushes. */
    RESERVE_BYTES = 64 << 20,
    SMALL_BODY_BYTES = 256 << 10,
    MAX_DISCARDED_BYTES = 4 * HF_MAX_PUSH_BYTES, /* Of a refused body, before the connection is dropped instead. */
    MAX_WAITING_QUERIES = 1024,
    MAX_WAITING_PROFILES = 16384, /* Some clients send on the full ten seconds, all at once. */
    BODY_DEADLINE_S = 120,
    FILE_DEADLINE_S = 7200,
    INLINE_DECODE_BYTES = 64 << 10, /* A larger push would hold up the network thread for over a millisecond. */
};

void *hf_exchange_begin(void *server, const char *target, struct MHD_Connection *connection) {
    hf_exchange *exchange = g_new(hf_exchange, 1);
    *exchange =
        (hf_exchange){server, connection, g_strdup(target), .body = g_string_new(NULL), .began_ns = hf_clock_mono_ns()};
    hf_clients_enter(&exchange->server->clients, connection, HF_CLIENT_ASKING);
    /* We parse our own copy of the query. libmicrohttpd is about to parse this one in place, and with some hundreds of
     * parameters it would run out of room and never answer, so it gets none. */
    char *query = strchr(target, '?');
    if (query) query[1] = '\0';
    return exchange;
}

static void drop_body(hf_exchange *exchange) {
    if (!exchange->body) return;
    exchange->server->buffered_bytes -= exchange->body->len;
    g_string_free(g_steal_pointer(&exchange->body), TRUE);
}

/* A push that is acknowledged is counted where its result is known. */
static void count_outcome(hf_monitor *monitor, const hf_exchange *exchange) {
    const unsigned code = exchange->response.code;
    if (exchange->is_push) {
        monitor->push_bytes += exchange->received_bytes;
        if (code >= MHD_HTTP_BAD_REQUEST)
            monitor->pushes[code < MHD_HTTP_INTERNAL_SERVER_ERROR ? HF_PUSH_REFUSED : HF_PUSH_UNAVAILABLE]++;
    } else if (code && exchange->route && !exchange->route->without_store && !exchange->route->takes_profiles) {
        monitor->queries[code < MHD_HTTP_BAD_REQUEST             ? HF_QUERY_OK
                         : code < MHD_HTTP_INTERNAL_SERVER_ERROR ? HF_QUERY_REFUSED
                         : code == MHD_HTTP_SERVICE_UNAVAILABLE  ? HF_QUERY_UNAVAILABLE
                                                                 : HF_QUERY_FAILED]++;
        hf_latency_add(&monitor->query_latency, hf_clock_mono_ns() - exchange->began_ns);
    }
}

void hf_exchange_end(void *context, struct MHD_Connection *connection, void **slot,
                     enum MHD_RequestTerminationCode why) {
    hf_server *server = context;
    hf_exchange *exchange = g_steal_pointer(slot);
    if (!exchange) return;
    hf_clients_enter(&server->clients, connection, HF_CLIENT_IDLE);
    count_outcome(&server->monitor, exchange);
    if (exchange->phase == HF_EXCHANGE_REFUSED_EARLY && why == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        hf_linger_add(&server->linger,
                      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    if (exchange->phase == HF_EXCHANGE_READ) server->unsent_count--;
    if (exchange->upload) hf_upload_end(exchange);
    drop_body(exchange);
    hf_response_fini(&exchange->response);
    g_free(exchange->target);
    g_free(exchange->peer);
    g_free(exchange->content_type);
    g_free(exchange);
}

void hf_exchange_finish(hf_exchange *exchange, hf_response response) {
    exchange->response = response;
    hf_exchange_resume(exchange);
}

void hf_exchange_resume(hf_exchange *exchange) {
    hf_server *server = exchange->server;
    g_async_queue_lock(server->finished);
    const bool was_empty = g_async_queue_length_unlocked(server->finished) == 0;
    g_async_queue_push_unlocked(server->finished, exchange);
    g_async_queue_unlock(server->finished);
    if (was_empty) eventfd_write(server->wake_fd, 1);
}

static const char *header(const hf_exchange *exchange, const char *name) {
    const char *value = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

const char *hf_exchange_header(const hf_exchange *exchange, const char *name) { return header(exchange, name); }

static hf_response too_large(const hf_exchange *exchange) {
    if (!exchange->max_body_bytes) return hf_response_problem(MHD_HTTP_BAD_REQUEST, "this request takes no body");
    return hf_response_problem(MHD_HTTP_CONTENT_TOO_LARGE, "the body is too large: the limit is %zu bytes (%s)",
                               exchange->max_body_bytes, hf_format_bytes((double)exchange->max_body_bytes).text);
}

/* Finds the route. Gives the refusal that the headers alone call for, or no answer. */
static hf_response check_headers(hf_exchange *exchange, const char *path, const char *method) {
    const bool is_push = exchange->is_push = strcmp(path, HF_PUSH_PATH) == 0;
    const hf_route *route = exchange->route = is_push ? NULL : hf_route_find(path);
    if (!is_push && !route)
        return hf_response_problem(MHD_HTTP_NOT_FOUND, "there is no route %.200s; /openapi.json lists them", path);
    const bool posts = strcmp(method, "POST") == 0, gets = g_strv_contains(HF_NAMES("GET", "HEAD"), method);
    const bool takes_file = route && route->max_file_bytes;
    const bool takes_profiles = route && route->takes_profiles, writes = is_push || takes_profiles || takes_file;
    const bool deletes = route && route->deletes;
    if (deletes ? strcmp(method, "DELETE") != 0 : posts ? !writes && !route->takes_form : writes || !gets) {
        const char *allow = deletes ? "DELETE" : writes ? "POST" : route->takes_form ? "GET, HEAD, POST" : "GET, HEAD";
        hf_response refusal =
            hf_response_problem(MHD_HTTP_METHOD_NOT_ALLOWED, "%s takes %s, not %.20s", path, allow, method);
        refusal.allow = allow;
        return refusal;
    }
    exchange->is_post = posts;
    exchange->wants_html = route && strstr(header(exchange, "Accept"), "text/html");
    exchange->is_from_go = route && g_str_has_prefix(header(exchange, "User-Agent"), "Go-http-client/");
    const hf_response denial = hf_access_check(exchange, gets);
    if (denial.code) return denial;
    if (is_push && strchr(exchange->target, '?'))
        return hf_response_problem(MHD_HTTP_BAD_REQUEST, "unknown parameter \"%.80s\"; a push takes none",
                                   strchr(exchange->target, '?') + 1);
    const char *encoding = header(exchange, "Content-Encoding");
    const bool is_packed = !g_ascii_strcasecmp(encoding, "gzip") || !g_ascii_strcasecmp(encoding, "zstd");
    if (takes_profiles) hf_pyroscope_note_sender(exchange, header(exchange, "Content-Type"), is_packed);
    if (*encoding && g_ascii_strcasecmp(encoding, "identity") != 0 &&
        !(is_packed && route && (takes_profiles || route->unpacks)))
        return hf_response_problem(MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                                   "Content-Encoding %.80s is not supported; send the body as it is", encoding);
    if (takes_file && g_str_has_prefix(header(exchange, "Content-Type"), "multipart/"))
        return hf_response_problem(MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                                   "the body is a form; send the file itself, as `curl --data-binary @FILE` does");
    exchange->max_body_bytes = takes_file ? route->max_file_bytes
                               : writes   ? HF_MAX_PUSH_BYTES
                               : posts    ? (route->role == HF_ROLE_NONE ? MAX_OPEN_FORM_BYTES : MAX_FORM_BYTES)
                                          : 0;
    if (g_ascii_strtoull(header(exchange, "Content-Length"), NULL, 10) > exchange->max_body_bytes)
        return too_large(exchange);
    return takes_file ? hf_upload_begin(exchange) : (hf_response){0};
}

static enum MHD_Result take_headers(hf_exchange *exchange, const char *path, const char *method) {
    hf_clients_enter(&exchange->server->clients, exchange->connection, HF_CLIENT_TRANSFERRING);
    exchange->response = check_headers(exchange, path, method);
    exchange->deadline_ns = hf_clock_mono_ns() + (exchange->upload ? FILE_DEADLINE_S : BODY_DEADLINE_S) * HF_NS_PER_S;
    /* An answer at this point closes the connection, which is worth it only to spare a body. */
    const bool early =
        exchange->response.code && (*header(exchange, "Content-Length") || *header(exchange, "Transfer-Encoding"));
    exchange->phase = early ? HF_EXCHANGE_REFUSED_EARLY : HF_EXCHANGE_READING;
    return early ? hf_response_queue(&exchange->response, exchange->connection) : MHD_YES;
}

/* Spares a body its moves as it grows. The client's word is trusted only for a few times what it has sent. */
static void make_room(hf_exchange *exchange, size_t first_bytes) {
    const size_t stated_bytes = g_ascii_strtoull(header(exchange, "Content-Length"), NULL, 10);
    g_string_truncate(g_string_set_size(exchange->body, MIN(stated_bytes, 4 * first_bytes)), 0);
}

/* libmicrohttpd cannot answer in the middle of a body, so after a refusal the rest is discarded. */
static enum MHD_Result take_upload(hf_exchange *exchange, const char *upload, size_t size_bytes) {
    hf_server *server = exchange->server;
    exchange->received_bytes += size_bytes;
    if (exchange->received_bytes > MAX_DISCARDED_BYTES || hf_clock_mono_ns() > exchange->deadline_ns) return MHD_NO;
    if (exchange->response.code) return MHD_YES;
    const size_t room_bytes = MAX_BUFFERED_BYTES + (exchange->received_bytes <= SMALL_BODY_BYTES ? RESERVE_BYTES : 0);
    if (exchange->received_bytes > exchange->max_body_bytes) {
        exchange->response = too_large(exchange);
    } else if (server->buffered_bytes + size_bytes > room_bytes) {
        exchange->response = hf_response_problem(MHD_HTTP_SERVICE_UNAVAILABLE, "too many uploads are under way");
    } else {
        if (exchange->is_push && !exchange->body->len) make_room(exchange, size_bytes);
        g_string_append_len(exchange->body, upload, (gssize)size_bytes);
        server->buffered_bytes += size_bytes;
    }
    if (exchange->response.code) drop_body(exchange);
    return MHD_YES;
}

static enum MHD_Result take_file(hf_exchange *exchange, const char *upload, size_t size_bytes) {
    exchange->received_bytes += size_bytes;
    if (exchange->received_bytes > exchange->max_body_bytes + MAX_DISCARDED_BYTES ||
        hf_clock_mono_ns() > exchange->deadline_ns || exchange->server->stopping)
        return MHD_NO;
    if (!exchange->response.code && exchange->received_bytes > exchange->max_body_bytes)
        exchange->response = too_large(exchange);
    if (!exchange->response.code) hf_upload_take(exchange, upload, size_bytes);
    return MHD_YES;
}

/* Gives the answer if it is at hand, and none if another thread has to work for it. */
static hf_response answer_at_once(const hf_exchange *exchange) {
    hf_server *server = exchange->server;
    if (server->stopping) return hf_response_problem(MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    if (exchange->upload) return (hf_response){0};
    if (exchange->route && exchange->route->without_store) return hf_dispatch(exchange);
    if (exchange->route && exchange->route->takes_profiles)
        return g_thread_pool_unprocessed(server->profile_workers) < MAX_WAITING_PROFILES
                   ? (hf_response){0}
                   : hf_response_problem(MHD_HTTP_SERVICE_UNAVAILABLE, "too many profiles are waiting to be written");
    if (exchange->route && g_thread_pool_unprocessed(server->query_workers) >= MAX_WAITING_QUERIES)
        return hf_response_problem(MHD_HTTP_SERVICE_UNAVAILABLE, "%d queries are already waiting", MAX_WAITING_QUERIES);
    return (hf_response){0};
}

/* The next body then finds this one's memory in the cache. */
static void push_at_once(hf_exchange *exchange) {
    hf_push_job(exchange, exchange->server);
    drop_body(exchange);
}

static enum MHD_Result start_work(hf_exchange *exchange) {
    hf_server *server = exchange->server;
    exchange->phase = HF_EXCHANGE_READ;
    server->unsent_count++;
    if (!exchange->response.code) exchange->response = answer_at_once(exchange);
    if (exchange->response.code) return hf_response_queue(&exchange->response, exchange->connection);
    exchange->client_fd = MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    MHD_suspend_connection(exchange->connection);
    server->suspended_count++;
    if (exchange->upload)
        hf_upload_answer(exchange);
    else if (exchange->route)
        g_thread_pool_push(exchange->route->takes_profiles ? server->profile_workers : server->query_workers, exchange,
                           NULL);
    else if (exchange->body->len > INLINE_DECODE_BYTES)
        g_thread_pool_push(server->push_decoders, exchange, NULL);
    else
        push_at_once(exchange);
    return MHD_YES;
}

enum MHD_Result hf_exchange_handle(void *server, struct MHD_Connection *connection, const char *path,
                                   const char *method, const char *version, const char *upload, size_t *upload_bytes,
                                   void **slot) {
    (void)server;
    (void)version;
    hf_exchange *exchange = *slot;
    const size_t size_bytes = *upload_bytes;
    *upload_bytes = 0;
    if (exchange->phase == HF_EXCHANGE_NEW) return take_headers(exchange, path, method);
    if (exchange->phase != HF_EXCHANGE_READING) return hf_response_queue(&exchange->response, connection);
    if (size_bytes && exchange->upload) return take_file(exchange, upload, size_bytes);
    return size_bytes ? take_upload(exchange, upload, size_bytes) : start_work(exchange);
}
