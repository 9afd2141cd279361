#include "formats/pprof_fields.h"

#include <inttypes.h>

enum { MAX_VARINT_BYTES = 10 };

bool hf_varint_take(uint64_t *out, const uint8_t **at, const uint8_t *end) {
    *out = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        const uint8_t byte = *(*at)++;
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

/* Leaves `at` on a byte, unless the file has ended. */
static hf_status refill(hf_fields *f, hf_error *error) {
    if (f->at < f->input->size_bytes || !f->input->size_bytes) return HF_OK;
    f->passed_bytes += f->at;
    f->at = 0;
    return hf_input_advance(f->input, error);
}

static hf_status require_more(hf_fields *f, hf_error *error) {
    const hf_status status = refill(f, error);
    if (status || f->input->size_bytes) return status;
    return hf_fail(error, HF_ERR_MALFORMED,
                   "it is cut short: it ends at byte %" PRIu64 ", inside the field that starts at byte %" PRIu64,
                   f->passed_bytes, f->start_byte);
}

static hf_status refuse(const hf_fields *f, hf_error *error) {
    return hf_fail(error, HF_ERR_MALFORMED,
                   "byte %" PRIu64 ": this is no protobuf field, so it is damaged or not pprof", f->start_byte);
}

static hf_status read_varint(uint64_t *out, hf_fields *f, hf_error *error) {
    uint8_t bytes[MAX_VARINT_BYTES];
    size_t count = 0;
    do {
        const hf_status status = require_more(f, error);
        if (status) return status;
        bytes[count] = (uint8_t)f->input->data[f->at++];
    } while (bytes[count++] >= 0x80 && count < sizeof bytes);
    return hf_varint_take(out, &(const uint8_t *){bytes}, bytes + count) ? HF_OK : refuse(f, error);
}

hf_status hf_fields_next(hf_fields *f, hf_error *error) {
    hf_status status = refill(f, error);
    f->number = 0;
    f->start_byte = f->passed_bytes + f->at;
    if (status || !f->input->size_bytes) return status;
    uint64_t tag;
    if ((status = read_varint(&tag, f, error))) return status;
    f->number = tag >> 3;
    f->wire_type = tag & 7;
    if (!f->number) return refuse(f, error);
    if (f->wire_type == HF_WIRE_VARINT || f->wire_type == HF_WIRE_BYTES) return read_varint(&f->value, f, error);
    f->value = f->wire_type == HF_WIRE_64_BITS ? 8 : 4;
    return f->wire_type == HF_WIRE_64_BITS || f->wire_type == HF_WIRE_32_BITS ? HF_OK : refuse(f, error);
}

hf_status hf_fields_take(GByteArray *out, hf_fields *f, size_t max_bytes, hf_error *error) {
    for (uint64_t left_bytes = f->value; left_bytes;) {
        const hf_status status = require_more(f, error);
        if (status) return status;
        const size_t passed_bytes = MIN(left_bytes, f->input->size_bytes - f->at);
        const size_t kept_bytes = MIN(passed_bytes, max_bytes);
        if (kept_bytes) g_byte_array_append(out, (const uint8_t *)f->input->data + f->at, (guint)kept_bytes);
        max_bytes -= kept_bytes;
        left_bytes -= passed_bytes;
        f->at += passed_bytes;
    }
    return HF_OK;
}
