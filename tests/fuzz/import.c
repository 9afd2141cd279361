#include "fuzz/import.h"

#include <stdlib.h>

#include "formats/parts.h"
#include "wire/codec.h"

static hf_status decode_part(hf_ack *out, void *context, const hf_push *push, hf_error *error) {
    (void)context;
    g_autoptr(GByteArray) body = hf_push_encode(push);
    hf_push *decoded = NULL;
    const hf_status status = hf_push_decode(&decoded, body->data, body->len, error);
    if (status && status != HF_ERR_LIMIT) g_error("a reader made a push that the server refuses: %s", error->message);
    hf_push_free(decoded);
    *out = (hf_ack){HF_ACK_APPLIED, .last_sequence = push->last_sequence};
    return status;
}

hf_status hf_fuzz_import(const hf_reader *reader, const void *data, size_t size_bytes, hf_error *error) {
    hf_import_options options = {.reader = reader, .has_metric = true, .metric = size_bytes % (HF_PEAK_BYTES + 1)};
    if (hf_import_identify(&options.identity, "service", "1", NULL, error)) abort();
    FILE *file = fmemopen((void *)data, size_bytes, "rb");
    hf_import import;
    bool is_duplicate;
    *error->message = '\0';
    hf_status status = hf_import_read(&import, file, &options, &(hf_complaints){0}, error);
    if (!status) status = hf_reading_send(&is_duplicate, &import.reading, decode_part, NULL, error);
    if (status && !*error->message) g_error("a file was refused without a cause");
    hf_import_fini(&import);
    fclose(file);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
    const char *format = getenv("FUZZ_FORMAT");
    const hf_reader *reader = NULL;
    hf_error error;
    if (format && hf_import_find_reader(&reader, format, &error)) g_error("%s", error.message);
    hf_fuzz_import(reader, data, size_bytes, &error);
    return 0;
}
