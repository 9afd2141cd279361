#include "cluster/holder.h"

#include "cluster/outcome.h"

enum { FIND_MS = 1000, FIND_TRIES = 4 };

static void on_question(void *context, natsMsg *message) {
    const hf_holder *holder = context;
    hf_standing standing;
    if (natsMsg_GetDataLength(message) != HF_INSTANCE_ID_BYTES || !natsMsg_GetReply(message) ||
        hf_standing_read(&standing, holder->store, (const uint8_t *)natsMsg_GetData(message), &(hf_error){0}))
        return;
    hf_message_send(holder->streams, natsMsg_GetReply(message),
                    g_variant_new("(tttxb@at)", standing.last_sequence, standing.end_age_ns, standing.push_interval_ns,
                                  standing.heard_ms, standing.has_exited,
                                  g_variant_new_fixed_array(G_VARIANT_TYPE_UINT64, standing.cursor.words,
                                                            standing.cursor.count, sizeof(uint64_t))));
}

hf_subscription *hf_holder_listen(hf_holder *holder, unsigned partition) {
    const hf_subject subject = hf_streams_subject(holder->streams, "holder", partition);
    return hf_subscription_new(holder->streams->connection, subject.text, "holders", on_question, holder);
}

void hf_holder_probe(hf_streams *streams, unsigned partition, const char *reply) {
    natsConnection_PublishRequest(streams->connection, hf_streams_subject(streams, "holder", partition).text, reply, "",
                                  0);
}

static hf_standing read_standing(natsMsg *answer) {
    g_autoptr(GVariant) parsed = hf_message_parse(answer, "(tttxbat)"), words = NULL;
    hf_standing standing = {0};
    gboolean has_exited;
    g_variant_get(parsed, "(tttxb@at)", &standing.last_sequence, &standing.end_age_ns, &standing.push_interval_ns,
                  &standing.heard_ms, &has_exited, &words);
    standing.has_exited = has_exited;
    standing.cursor.count = MIN(g_variant_n_children(words), HF_MAX_CURSOR_WORDS);
    for (size_t i = 0; i < standing.cursor.count; i++) g_variant_get_child(words, i, "t", &standing.cursor.words[i]);
    return standing;
}

hf_status hf_holder_find(hf_standing *out, hf_streams *streams, unsigned partition,
                         const uint8_t id[HF_INSTANCE_ID_BYTES], hf_error *error) {
    const hf_subject subject = hf_streams_subject(streams, "holder", partition);
    natsMsg *answer = NULL;
    natsStatus status = NATS_TIMEOUT;
    for (int tries = 0; status == NATS_TIMEOUT && tries < FIND_TRIES && !streams->is_stopping; tries++)
        status = natsConnection_Request(&answer, streams->connection, subject.text, id, HF_INSTANCE_ID_BYTES, FIND_MS);
    if (status) return hf_fail(error, HF_ERR_FULL, "no server of the cluster answers for partition %u", partition);
    *out = read_standing(answer);
    natsMsg_Destroy(answer);
    return HF_OK;
}
