/* The fields of one protobuf message that may be too long to hold, one at a time. */
#pragma once

#include "formats/reader.h"

enum { HF_WIRE_VARINT = 0, HF_WIRE_64_BITS = 1, HF_WIRE_BYTES = 2, HF_WIRE_32_BITS = 5 };

/* Set `input`, and leave the rest zero. */
typedef struct {
    hf_input *input;
    uint64_t start_byte; /* Where in the file the field in hand begins. */
    uint64_t number;     /* Zero at the end. */
    unsigned wire_type;
    uint64_t value; /* A varint's value, or else the length of the content. */

    /* Private. */
    size_t at;
    uint64_t passed_bytes;
} hf_fields;

/* Reads the next field up to its content. HF_ERR_MALFORMED, and the failures of hf_input_advance. */
hf_status hf_fields_next(hf_fields *fields, hf_error *error);
/* Passes the content of a field that is no varint, and appends up to `max_bytes` of it to `out`. */
hf_status hf_fields_take(GByteArray *out, hf_fields *fields, size_t max_bytes, hf_error *error);

/* The varint at `*at`, which moves past it. False if it does not end before `end` or within ten bytes. */
bool hf_varint_take(uint64_t *out, const uint8_t **at, const uint8_t *end);
