/* Private to the wire module: what the parts of the push decoder share. */
#pragma once

#include <glib.h>

#include "heapfleet.pb-c.h"
#include "wire/push.h"

/* A decoded push and the arena that everything in it points into. */
typedef struct {
    hf_push push; /* First, so that hf_push_free can find the rest. */
    GPtrArray *chunks;
    uint8_t *next;
    size_t chunk_left_bytes;
    size_t budget_bytes; /* For protobuf-c, whose use of memory the input controls. */
    bool over_budget;
    hf_error *error;
} hf_decoder;

/* Uninitialised, and followed by a zero byte, which makes every `bytes` field a C string. */
void *hf_decoder_take(hf_decoder *decoder, size_t size_bytes);

/* `what` names the field in the error. */
hf_status hf_decode_text(const char **out, hf_decoder *decoder, ProtobufCBinaryData data, size_t max_bytes,
                         const char *what);
hf_status hf_decode_identity(hf_decoder *decoder, const Hf__Identity *message);
hf_status hf_decode_stacks(hf_decoder *decoder, const Hf__Stacks *message);
hf_status hf_decode_details(hf_decoder *decoder, const Hf__Push *message);
/* Adds to `out`. `table` names the field in the error. */
hf_status hf_decode_rows(hf_profile *out, hf_error *error, const Hf__Rows *message, const char *table);
/* Checks the last of some labels: its lengths, its name, and that no earlier one has that name. */
hf_status hf_decode_check_label(hf_error *error, const hf_label *labels, size_t count);
