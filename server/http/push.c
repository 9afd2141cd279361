/* POST /api/v1/push: decode, wait for the writer, acknowledge. */
#include "http/exchange.h"

#include "wire/codec.h"

static hf_response refusal(hf_status status, const hf_error *error) {
    const unsigned code = status == HF_ERR_MALFORMED  ? MHD_HTTP_BAD_REQUEST
                          : status == HF_ERR_MISMATCH ? MHD_HTTP_CONFLICT
                          : status == HF_ERR_LIMIT    ? MHD_HTTP_CONTENT_TOO_LARGE
                                                      : MHD_HTTP_SERVICE_UNAVAILABLE;
    return hf_response_problem(code, "%s", error->message);
}

enum { QUEUE_RETRY_S = 1 };

static hf_response refusal_to_write(hf_status status, unsigned retry_s, const hf_error *error) {
    if (status != HF_ERR_LIMIT) return refusal(status, error);
    hf_response response = hf_response_problem(MHD_HTTP_TOO_MANY_REQUESTS, "%s", error->message);
    response.retry_after_s = retry_s;
    return response;
}

static hf_response acknowledgement(const hf_ack *ack) {
    return (hf_response){MHD_HTTP_OK, "application/x-protobuf", .body = g_byte_array_free_to_bytes(hf_ack_encode(ack))};
}

static void on_ingested(void *context, hf_status status, const hf_ack *ack, const hf_error *error) {
    static const hf_push_outcome OUTCOMES[] = {[HF_ACK_APPLIED] = HF_PUSH_APPLIED,
                                               [HF_ACK_DUPLICATE] = HF_PUSH_DUPLICATE,
                                               [HF_ACK_NEED_STATE] = HF_PUSH_NEED_STATE};
    hf_exchange *exchange = context;
    if (!status) exchange->server->monitor.pushes[OUTCOMES[ack->result]]++;
    hf_exchange_finish(exchange, status ? refusal_to_write(status, HF_QUOTA_RETRY_S, error) : acknowledgement(ack));
}

/* So that the names are there by the time someone asks. */
static void want_names(hf_debuginfod *debuginfod, const hf_push *push) {
    const uint8_t *latest = NULL;
    for (const hf_stack *stack = push->stacks; stack && stack < push->stacks + push->stack_count; stack++) {
        for (size_t i = 0; i < stack->depth; i++) {
            const hf_location *location = stack->locations[i];
            if (location->build_id == latest || !hf_location_is_poor(location)) continue;
            hf_debuginfod_want(debuginfod, latest = location->build_id, location->build_id_bytes);
        }
    }
}

void hf_push_job(void *job, void *context) {
    hf_exchange *exchange = job;
    const hf_server *server = context;
    const size_t size_bytes = exchange->body->len;
    hf_push *push;
    hf_error error;
    hf_status status = hf_push_decode(&push, (const uint8_t *)exchange->body->str, size_bytes, &error);
    if (status) {
        hf_exchange_finish(exchange, refusal(status == HF_ERR_MISMATCH ? HF_ERR_MALFORMED : status, &error));
        return;
    }
    if (server->suppliers.debuginfod) want_names(server->suppliers.debuginfod, push);
    status = server->intake.submit(server->intake.self, push, (const uint8_t *)exchange->body->str, size_bytes,
                                   on_ingested, exchange, &error);
    if (status) hf_exchange_finish(exchange, refusal_to_write(status, QUEUE_RETRY_S, &error));
}
