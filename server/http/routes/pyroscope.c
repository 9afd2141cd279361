/* Where Pyroscope's clients send their profiles. */
#include "http/exchange.h"

#include <netdb.h>

const hf_route hf_route_pyroscope_ingest = {"/ingest", .takes_profiles = true, .role = HF_ROLE_PUSH};
const hf_route hf_route_pyroscope_push = {"/push.v1.PusherService/Push", .takes_profiles = true, .role = HF_ROLE_PUSH};

void hf_pyroscope_note_sender(hf_exchange *exchange, const char *content_type, bool is_packed) {
    char peer[NI_MAXHOST] = "";
    getnameinfo(MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
                sizeof(struct sockaddr_in6), peer, sizeof peer, NULL, 0, NI_NUMERICHOST);
    exchange->peer = g_strdup(peer);
    exchange->content_type = g_strdup(content_type);
    exchange->is_packed = is_packed;
}

/* Clients add parameters of their own, so unlike other routes this one passes over those that it does not know. */
static char *find_parameter(const char *target, const char *name) {
    for (const char *at = strchr(target, '?'); at; at = strchr(at, '&')) {
        if (!g_str_has_prefix(++at, name) || at[strlen(name)] != '=') continue;
        at += strlen(name) + 1;
        char *encoded = g_strdelimit(g_strndup(at, strcspn(at, "&")), "+", ' ');
        char *decoded = g_uri_unescape_string(encoded, NULL);
        if (!decoded) return encoded;
        g_free(encoded);
        return decoded;
    }
    return g_strdup("");
}

static bool may_pass(hf_status status) { return status == HF_ERR_FULL || status == HF_ERR_IO; }

static hf_response constant(const char *content_type, const char *text) {
    return (hf_response){MHD_HTTP_OK, content_type, .body = g_bytes_new_static(text, strlen(text))};
}

static hf_response take_form(const hf_exchange *exchange, hf_delivery delivery) {
    g_autofree char *name = find_parameter(exchange->target, "name");
    g_autofree char *format = find_parameter(exchange->target, "format");
    g_autofree char *spy_name = find_parameter(exchange->target, "spyName");
    g_autofree char *from = find_parameter(exchange->target, "from");
    g_autofree char *until = find_parameter(exchange->target, "until");
    delivery.protocol = HF_VIA_FORM;
    delivery.head = (hf_form_head){
        name, format, spy_name, exchange->content_type, hf_form_parse_time_ns(from), hf_form_parse_time_ns(until)};
    hf_error error;
    const hf_status status = hf_receiver_take(exchange->server->receiver, &delivery, &error);
    if (!status) return constant("text/plain", "");
    return hf_response_problem(may_pass(status)         ? MHD_HTTP_SERVICE_UNAVAILABLE
                               : status == HF_ERR_QUOTA ? MHD_HTTP_TOO_MANY_REQUESTS
                               : status == HF_ERR_LIMIT ? MHD_HTTP_CONTENT_TOO_LARGE
                                                        : MHD_HTTP_BAD_REQUEST,
                               "%s", error.message);
}

static bool has_type(const hf_exchange *exchange, const char *type) {
    const size_t length = strcspn(exchange->content_type, "; ");
    return length == strlen(type) && g_ascii_strncasecmp(exchange->content_type, type, length) == 0;
}

/* Connect's own form of an error. Alloy retries `resource_exhausted`, so a request that is too large is an invalid
 * argument. */
static hf_response connect_error(hf_status status, const hf_error *error) {
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    const bool must_wait = status == HF_ERR_QUOTA;
    const char *code = may_pass(status) ? "unavailable" : must_wait ? "resource_exhausted" : "invalid_argument";
    hf_response response = hf_response_json(json_pack("{s:s, s:s}", "code", code, "message", message));
    response.code = may_pass(status) ? MHD_HTTP_SERVICE_UNAVAILABLE
                    : must_wait      ? MHD_HTTP_TOO_MANY_REQUESTS
                                     : MHD_HTTP_BAD_REQUEST;
    return response;
}

static hf_response take_push(const hf_exchange *exchange, hf_delivery delivery) {
    const bool is_json = has_type(exchange, "application/json");
    if (!is_json && !has_type(exchange, "application/proto") && !has_type(exchange, "application/protobuf") &&
        !has_type(exchange, "application/x-protobuf"))
        return hf_response_problem(
            MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
            "the Content-Type is \"%.80s\"; Connect's are application/proto and application/json",
            exchange->content_type);
    delivery.protocol = is_json ? HF_VIA_PUSHER_JSON : HF_VIA_PUSHER;
    hf_error error;
    const hf_status status = hf_receiver_take(exchange->server->receiver, &delivery, &error);
    if (status) return connect_error(status, &error);
    return is_json ? constant("application/json", "{}") : constant("application/proto", "");
}

void hf_pyroscope_job(void *job, void *context) {
    hf_exchange *exchange = job;
    const hf_server *server = context;
    const hf_delivery delivery = {.body = {(const uint8_t *)exchange->body->str, exchange->body->len},
                                  .is_packed = exchange->is_packed,
                                  .peer = exchange->peer};
    if (server->stopping)
        hf_exchange_finish(exchange, hf_response_problem(MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping"));
    else
        hf_exchange_finish(exchange,
                           (exchange->route == &hf_route_pyroscope_ingest ? take_form : take_push)(exchange, delivery));
}
