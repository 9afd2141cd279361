#include "fuzz/requests.h"

#include "pyroscope/form.h"
#include "pyroscope/heap.h"
#include "pyroscope/pusher.h"
#include "pyroscope/span.h"
#include "wire/codec.h"

static void check_push(hf_heap *heap, const hf_sender *sender, const hf_upload *upload) {
    hf_push *push = &heap->reading.push, *decoded = NULL;
    const hf_arrival arrival = hf_heap_arrival(heap, upload);
    hf_sender_name(&push->identity, sender);
    hf_span_place(push, &(hf_track){0}, &arrival, true);
    g_autoptr(GByteArray) body = hf_push_encode(push);
    hf_error error;
    if (hf_push_decode(&decoded, body->data, body->len, &error)) g_error("the push is refused: %s", error.message);
    hf_push_free(decoded);
}

static hf_status read_upload(void *count, hf_upload *upload, hf_error *error) {
    upload->peer = "127.0.0.1";
    hf_heap heap;
    hf_sender sender;
    hf_status status = hf_heap_read(&heap, upload->profile, &(size_t){1 << 20}, error);
    if (!status) status = hf_sender_identify(&sender, upload, &heap.facts, error);
    if (!status) check_push(&heap, &sender, upload);
    hf_heap_fini(&heap);
    *(size_t *)count += !status;
    return status == HF_ERR_NOT_FOUND ? HF_OK : status;
}

hf_status hf_fuzz_request(size_t *out_count, const void *data, size_t size_bytes, hf_error *error) {
    const uint8_t *start = data, *newline = memchr(start, '\n', size_bytes);
    *out_count = 0;
    if (!newline) return HF_OK;
    g_autofree char *line = g_strndup(data, (size_t)(newline - start));
    const hf_slice body = {newline + 1, size_bytes - (size_t)(newline + 1 - start)};
    const hf_form_head head = {line, "", "", .content_type = "multipart/form-data; boundary=b"};
    *error->message = '\0';
    const hf_status status = strcmp(line, "proto") == 0 || strcmp(line, "json") == 0
                                 ? hf_pusher_read(body, *line == 'j', read_upload, out_count, error)
                                 : hf_form_read(&head, body, read_upload, out_count, error);
    if (status && !*error->message) g_error("a request was refused without a cause");
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
    hf_fuzz_request(&(size_t){0}, data, size_bytes, &(hf_error){""});
    return 0;
}
