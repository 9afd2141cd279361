/* Private to the store: the primitives of its records. Integers are varints, and nothing depends on byte order.
 * A record grows by gaining fields at its end, which a reader takes only while bytes are left. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "summary/tally.h"

enum { HF_MAX_VARINT_BYTES = 10 };

static inline uint8_t *hf_write_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline void hf_put_varint(GByteArray *out, uint64_t value) {
    uint8_t bytes[HF_MAX_VARINT_BYTES];
    g_byte_array_append(out, bytes, (guint)(hf_write_varint(bytes, value) - bytes));
}

static inline void hf_put_signed(GByteArray *out, int64_t value) {
    hf_put_varint(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

/* Exact: an even varint for a whole number, or else 1 and the eight bytes of the double. */
static inline void hf_put_real(GByteArray *out, double value) {
    hf_put_varint(out, hf_is_whole(value) ? (uint64_t)value << 1 : 1);
    if (hf_is_whole(value)) return;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = GUINT64_TO_LE(bits);
    g_byte_array_append(out, (const uint8_t *)&bits, sizeof bits);
}

static inline void hf_put_blob(GByteArray *out, const void *data, size_t size_bytes) {
    hf_put_varint(out, size_bytes);
    if (size_bytes) g_byte_array_append(out, data, (guint)size_bytes);
}

/* With its NUL, so that a reader can point into the record. */
static inline void hf_put_text(GByteArray *out, const char *text) { hf_put_blob(out, text, strlen(text) + 1); }

/* Reading past the end gives zeros and sets `damaged`, so a decoder checks once, when it is done. */
typedef struct {
    const uint8_t *next;
    size_t left_bytes;
    bool damaged;
    GStringChunk *copies; /* If set, text is copied here and outlives the record. */
} hf_bytes;

/* NULL past the end. */
static inline const uint8_t *hf_take_raw(hf_bytes *in, size_t size_bytes) {
    in->damaged |= size_bytes > in->left_bytes;
    if (in->damaged) return NULL;
    in->next += size_bytes;
    in->left_bytes -= size_bytes;
    return in->next - size_bytes;
}

static inline uint64_t hf_take_varint(hf_bytes *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->left_bytes; shift += 7) {
        const uint8_t byte = *in->next++;
        in->left_bytes--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    in->damaged = true;
    return 0;
}

static inline int64_t hf_take_signed(hf_bytes *in) {
    const uint64_t value = hf_take_varint(in);
    return (int64_t)(value >> 1 ^ (0 - (value & 1)));
}

/* A count of things that follow, each of at least a byte, so that damage cannot ask for a huge array. */
static inline size_t hf_take_count(hf_bytes *in, size_t limit) {
    const uint64_t count = hf_take_varint(in);
    in->damaged |= count > limit || count > in->left_bytes;
    return in->damaged ? 0 : count;
}

static inline double hf_take_real(hf_bytes *in) {
    const uint64_t tag = hf_take_varint(in);
    const uint8_t *raw = tag & 1 ? hf_take_raw(in, sizeof(uint64_t)) : NULL;
    if (!raw) return (double)(tag >> 1);
    uint64_t bits;
    double value;
    memcpy(&bits, raw, sizeof bits);
    bits = GUINT64_FROM_LE(bits);
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline hf_bytes hf_take_blob(hf_bytes *in) {
    const size_t size_bytes = hf_take_count(in, SIZE_MAX);
    const uint8_t *data = hf_take_raw(in, size_bytes);
    return (hf_bytes){data, in->damaged ? 0 : size_bytes, in->damaged, in->copies};
}

static inline const char *hf_take_text(hf_bytes *in) {
    const hf_bytes blob = hf_take_blob(in);
    in->damaged |= !blob.left_bytes || blob.next[blob.left_bytes - 1] != 0;
    if (in->damaged) return "";
    return in->copies ? g_string_chunk_insert_const(in->copies, (const char *)blob.next) : (const char *)blob.next;
}
