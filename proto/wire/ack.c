#include "wire/codec.h"

#include "heapfleet.pb-c.h"

GByteArray *hf_ack_encode(const hf_ack *ack) {
    Hf__Ack message = HF__ACK__INIT;
    message.result = (Hf__Ack__Result)ack->result;
    message.last_sequence = ack->last_sequence;
    message.n_cursor = ack->cursor.count;
    message.cursor = (uint64_t *)ack->cursor.words;
    GByteArray *body = g_byte_array_set_size(g_byte_array_new(), (guint)hf__ack__get_packed_size(&message));
    hf__ack__pack(&message, body->data);
    return body;
}

hf_status hf_ack_decode(hf_ack *out, const uint8_t *body, size_t size_bytes) {
    Hf__Ack *message = hf__ack__unpack(NULL, size_bytes, body);
    if (!message) return HF_ERR_MALFORMED;
    hf_ack ack = {.result = (hf_ack_result)message->result,
                  .last_sequence = message->last_sequence,
                  .cursor.count = MIN(message->n_cursor, HF_MAX_CURSOR_WORDS)};
    for (size_t i = 0; i < ack.cursor.count; i++) ack.cursor.words[i] = message->cursor[i];
    hf__ack__free_unpacked(message, NULL);
    if (ack.result < HF_ACK_APPLIED || ack.result > HF_ACK_NEED_STATE) return HF_ERR_MALFORMED;
    *out = ack;
    return HF_OK;
}
