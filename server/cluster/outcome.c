#include "cluster/outcome.h"

#include <inttypes.h>

#include "wire/codec.h"

hf_subject hf_outcome_subject(const hf_streams *streams, const char *origin, hf_news news, uint64_t token) {
    hf_subject subject;
    g_snprintf(subject.text, sizeof subject.text, "%s.verdict.%s.%c.%" PRIu64, streams->name, origin, news, token);
    return subject;
}

GVariant *hf_message_parse(natsMsg *message, const char *type) {
    g_autoptr(GBytes) bytes = g_bytes_new(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));
    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, false));
}

void hf_message_send(const hf_streams *streams, const char *subject, GVariant *value) {
    g_autoptr(GVariant) held = g_variant_ref_sink(value);
    natsConnection_Publish(streams->connection, subject, g_variant_get_data(held), (int)g_variant_get_size(held));
}

void hf_outcome_send(const hf_streams *streams, const char *origin, uint64_t token, const hf_outcome *outcome) {
    g_autoptr(GByteArray) ack = outcome->status || outcome->held ? g_byte_array_new() : hf_ack_encode(&outcome->ack);
    hf_message_send(streams, hf_outcome_subject(streams, origin, HF_NEWS_OUTCOME, token).text,
                    g_variant_new("(ut^ay@ay@at)", outcome->status, outcome->held,
                                  outcome->status ? outcome->error.message : "",
                                  g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, ack->data, ack->len, 1),
                                  g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, outcome->instances,
                                                            outcome->held ? HF_PARTITION_COUNT : 0, sizeof(uint64_t))));
}

hf_outcome hf_outcome_read(natsMsg *message) {
    g_autoptr(GVariant) parsed = hf_message_parse(message, "(utayayat)"), ack = NULL, instances = NULL;
    hf_outcome outcome = {0};
    uint32_t status;
    const char *why;
    g_variant_get(parsed, "(ut^&ay@ay@at)", &status, &outcome.held, &why, &ack, &instances);
    outcome.status = MIN(status, HF_ERR_IO);
    hf_error_set(&outcome.error, "%s", why);
    if (g_variant_get_size(instances) == sizeof outcome.instances) g_variant_store(instances, outcome.instances);
    if (!status && !outcome.held && hf_ack_decode(&outcome.ack, g_variant_get_data(ack), g_variant_get_size(ack)))
        outcome.status = hf_fail(&outcome.error, HF_ERR_IO, "another server of the cluster gave a malformed answer");
    return outcome;
}
