#include "federation/letter.h"

#include <inttypes.h>
#include <string.h>

#include "store/share.h"

enum { MAX_MESSAGE_BYTES = 1 << 20 };

G_STATIC_ASSERT(sizeof(hf_letter) == sizeof((hf_letter){0}.words));

hf_subject hf_subject_named(const hf_cluster *cluster, const char *last_token) {
    hf_subject subject;
    g_snprintf(subject.text, sizeof subject.text, "%s.read.%d.%s", hf_cluster_name(cluster), HF_SHARE_VERSION,
               last_token);
    return subject;
}

hf_subject hf_subject_of_server(const hf_cluster *cluster, uint64_t server) {
    g_autofree char *token = g_strdup_printf("%" PRIx64, server);
    return hf_subject_named(cluster, token);
}

hf_subject hf_subject_of_partitions(const hf_cluster *cluster, unsigned first, unsigned count) {
    hf_subject subject = hf_subject_named(cluster, "partition");
    for (unsigned bit = HF_PARTITION_COUNT / 2; bit; bit /= 2)
        g_strlcat(subject.text, bit < count ? ".*" : first & bit ? ".1" : ".0", sizeof subject.text);
    return subject;
}

size_t hf_letter_max_body_bytes(const hf_cluster *cluster) {
    const int64_t limit = natsConnection_GetMaxPayload(hf_cluster_peek_connection(cluster));
    return (size_t)CLAMP(limit, 2 * (int64_t)sizeof(hf_letter), MAX_MESSAGE_BYTES) - sizeof(hf_letter);
}

void hf_letter_send(const hf_cluster *cluster, const char *subject, const char *reply_to, hf_letter letter,
                    GBytes *body) {
    for (size_t i = 0; i < G_N_ELEMENTS(letter.words); i++) letter.words[i] = GUINT64_TO_LE(letter.words[i]);
    g_autoptr(GByteArray) data = g_byte_array_append(g_byte_array_new(), (const uint8_t *)&letter, sizeof letter);
    if (body) g_byte_array_append(data, g_bytes_get_data(body, NULL), (guint)g_bytes_get_size(body));
    natsConnection *connection = hf_cluster_peek_connection(cluster);
    /* It would be kept until the connection is back, and be stale by then. */
    if (natsConnection_Status(connection) != NATS_CONN_STATUS_CONNECTED) return;
    if (reply_to)
        natsConnection_PublishRequest(connection, subject, reply_to, data->data, (int)data->len);
    else
        natsConnection_Publish(connection, subject, data->data, (int)data->len);
}

GBytes *hf_letter_read(hf_letter *out, const natsMsg *message) {
    const size_t size_bytes = (size_t)natsMsg_GetDataLength(message);
    if (size_bytes < sizeof *out) return NULL;
    memcpy(out, natsMsg_GetData(message), sizeof *out);
    for (size_t i = 0; i < G_N_ELEMENTS(out->words); i++) out->words[i] = GUINT64_FROM_LE(out->words[i]);
    return g_bytes_new(natsMsg_GetData(message) + sizeof *out, size_bytes - sizeof *out);
}
