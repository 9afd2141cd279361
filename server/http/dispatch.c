/* From a request that has been read, through its route, to a response. */
#include "http/exchange.h"

#include <string.h>

#include "http/page.h"

static unsigned code_of(hf_status status) {
    switch (status) {
    case HF_ERR_MALFORMED:
    case HF_ERR_MISMATCH:
    case HF_ERR_LIMIT:
        return MHD_HTTP_BAD_REQUEST;
    case HF_ERR_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case HF_ERR_QUOTA:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    case HF_ERR_FULL:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

static void tell_of_retention(hf_reply *out, const hf_query *query) {
    const char *note = query ? hf_query_retention_note(query) : NULL;
    if (!note) return;
    hf_error_set(&out->retention, "%s", note);
    json_t *quality = json_object_get(out->json, "quality");
    if (json_object_get(quality, "instances")) json_object_set_new(quality, "retention", json_string(note));
}

void hf_exchange_equip(const hf_exchange *exchange, hf_query *query) {
    hf_query_use_suppliers(query, &exchange->server->suppliers);
    if (exchange->pace) hf_query_limit(query, exchange->server->pacer.time_ns, hf_pace_keep, exchange->pace);
}

static hf_status answer(hf_reply *out, hf_request *request, const hf_exchange *exchange, hf_error *error) {
    const hf_route *route = exchange->route;
    if (route->without_store) return route->answer(out, request, error);
    if (exchange->server->federation && route->role == HF_ROLE_READ)
        return hf_answer_from_cluster(out, request, exchange, error);
    const hf_status status = hf_query_new(&request->query, exchange->server->store, 0, error);
    if (status) return status;
    hf_exchange_equip(exchange, request->query);
    return route->answer(out, request, error);
}

static hf_status run_route(hf_reply *out, hf_request *request, const hf_exchange *exchange, hf_error *error) {
    const hf_route *route = exchange->route;
    const char *query = strchr(exchange->target, '?');
    if (query) hf_request_parse(request, query + 1, strlen(query + 1), route->parameters);
    if (route->respond) return hf_params_status(request, error);
    hf_request_parse(request, exchange->body->str, exchange->body->len, route->parameters);
    hf_status status = hf_params_status(request, error);
    if (!status) status = answer(out, request, exchange, error);
    tell_of_retention(out, request->query);
    hf_query_free(g_steal_pointer(&request->query));
    if (request->status) return hf_params_status(request, error);
    if (!status && !out->json && !out->body && !out->bytes)
        return hf_fail(error, HF_ERR_IO, "the answer could not be built");
    return status;
}

static hf_response failure(const hf_exchange *exchange, const hf_request *request, hf_status status, const char *why) {
    if (exchange->route->is_page && exchange->wants_html) {
        GString *page = hf_page_of_failure(request, why);
        if (exchange->is_signed_in) hf_page_offer_sign_out(page);
        return (hf_response){code_of(status), HF_HTML, .body = g_string_free_to_bytes(page)};
    }
    return hf_exchange_problem(exchange, hf_response_problem(code_of(status), "%s", why));
}

hf_response hf_exchange_problem(const hf_exchange *exchange, hf_response problem) {
    /* pprof prints only the status, unless the type has these words in it. Other clients ignore the parameter. */
    problem.is_for_pprof = exchange->is_from_go && exchange->route->is_read_by_pprof;
    if (problem.is_for_pprof) problem.content_type = "application/problem+json; shown-as=\"text/plain\"";
    return problem;
}

hf_response hf_dispatch(const hf_exchange *exchange) {
    hf_request request;
    hf_request_init(&request, (const char *const *)exchange->server->wrappers);
    request.server = exchange->server;
    request.file = exchange->file;
    hf_reply reply = {0};
    hf_error error = {""};
    const hf_status status = run_route(&reply, &request, exchange, &error);
    if (reply.body && exchange->is_signed_in && exchange->route->is_page) hf_page_offer_sign_out(reply.body);
    if (reply.body) reply.bytes = g_string_free_to_bytes(reply.body);
    hf_response response;
    if (status)
        response = failure(exchange, &request, status, error.message);
    else if (exchange->route->respond)
        response = exchange->route->respond(exchange, &request);
    else if (reply.bytes)
        response = (hf_response){MHD_HTTP_OK,
                                 reply.content_type,
                                 .body = g_steal_pointer(&reply.bytes),
                                 .is_immutable = reply.is_immutable,
                                 .runs_script = reply.runs_script,
                                 .download = reply.download};
    else
        response = hf_response_json(g_steal_pointer(&reply.json));
    response.retention = reply.retention;
    response.incomplete = reply.incomplete;
    json_decref(reply.json);
    g_bytes_unref(reply.bytes);
    hf_request_fini(&request);
    return response;
}

void hf_query_job(void *job, void *context) {
    hf_exchange *exchange = job;
    hf_server *server = context;
    hf_pace pace = hf_pace_begin(&server->pacer, exchange->client_fd, exchange->route->role == HF_ROLE_READ);
    exchange->pace = &pace;
    hf_response response = server->stopping
                               ? hf_response_problem(MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping")
                               : hf_dispatch(exchange);
    if (pace.must_start_over) {
        server->monitor.restarted_queries++;
        hf_response_fini(&response);
        hf_pace_start_over(&pace);
        response = hf_dispatch(exchange);
    }
    exchange->pace = NULL;
    hf_pace_end(&pace);
    hf_exchange_finish(exchange, response);
}
