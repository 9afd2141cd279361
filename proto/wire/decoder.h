/* Private to the wire module: what the parts of the push decoder share. */
#pragma once

#include <glib.h>

#include "heapfleet.pb-c.h"
#include "wire/push.h"

/* Far above anything real, and low enough that no sum over a fleet overflows. */
#define HF_MAX_QUANTITY 0x1p60
#define HF_MAX_SQUARED 0x1p100

static inline bool hf_is_within(double value, double limit) { return value >= 0 && value <= limit; }

/* All zeros is empty. */
typedef struct {
    void *last_chunk; /* Each begins with the address of the one before. */
    uint8_t *next;
    size_t left_bytes, taken_bytes;
} hf_arena;

/* Uninitialised. */
void *hf_arena_take(hf_arena *arena, size_t size_bytes);
void hf_arena_fini(hf_arena *arena);

/* A decoded push and the arena that everything in it points into. */
typedef struct {
    hf_push push; /* First, so that hf_push_free can find the rest. */
    hf_arena kept;
    hf_arena message;    /* protobuf-c's. It goes at once, so that the next push finds its memory in the cache. */
    size_t budget_bytes; /* For protobuf-c, whose use of memory the input controls. */
    bool over_budget;
    hf_error *error;
} hf_decoder;

/* Each lasts as long as the push. The copy is followed by a zero byte. */
static inline void *hf_decoder_take(hf_decoder *decoder, size_t size_bytes) {
    return hf_arena_take(&decoder->kept, size_bytes);
}
const uint8_t *hf_decoder_copy(hf_decoder *decoder, ProtobufCBinaryData data);

/* `what` names the field in the error. */
hf_status hf_decode_text(const char **out, hf_decoder *decoder, ProtobufCBinaryData data, size_t max_bytes,
                         const char *what);
hf_status hf_decode_identity(hf_decoder *decoder, const Hf__Identity *message);
hf_status hf_decode_stacks(hf_decoder *decoder, const Hf__Stacks *message);
hf_status hf_decode_details(hf_decoder *decoder, const Hf__Push *message);
/* Fills `out`, which is empty. `table` names the field in the error. */
hf_status hf_decode_rows(hf_profile *out, hf_error *error, const Hf__Rows *message, const char *table);
/* After the identity, and the table's `others`. If a row is given twice, all are added to those, and `out` is empty. */
hf_status hf_decode_plain_rows(hf_plain_rows *out, hf_profile *others, hf_decoder *decoder,
                               const Hf__PlainRows *message, const char *table);
/* Checks the last of some labels: its lengths, its name, and that no earlier one has that name. */
hf_status hf_decode_check_label(hf_error *error, const hf_label *labels, size_t count);
