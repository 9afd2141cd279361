/* Private to the store: numbers packed without regard to bytes, the lowest bit first. Unlike varints they are read
 * without a branch on their length. */
#pragma once

#include "store/bytes.h"

#define HF_BITS_INLINE static inline __attribute__((always_inline))

/* Newer instructions shift and count bits in one step. The loader picks the version. */
#if defined(__x86_64__) && __GNUC__ >= 12
#define HF_FOR_EACH_CPU __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define HF_FOR_EACH_CPU
#endif

enum {
    HF_MAX_CODE_BYTES = 11, /* That any one function below writes. */
    HF_BITS_WIDEST = 56,
    HF_BITS_LONGEST_RUN = 16,
    HF_BITS_HIGHEST_ORDER = 20,
};

/* The buffer must reach eight bytes past what is written. */
typedef struct {
    uint8_t *at;
    uint64_t pending;
    unsigned pending_bits;
} hf_bit_writer;

/* `value` fits in `width`, which is at most HF_BITS_WIDEST. */
HF_BITS_INLINE void hf_put_bits(hf_bit_writer *out, uint64_t value, unsigned width) {
    out->pending |= value << out->pending_bits;
    out->pending_bits += width;
    const uint64_t little = GUINT64_TO_LE(out->pending);
    memcpy(out->at, &little, sizeof little);
    out->at += out->pending_bits / 8;
    out->pending >>= out->pending_bits & 56;
    out->pending_bits %= 8;
}

/* For appending to `out`, which nothing else may change until hf_bits_end. */
HF_BITS_INLINE hf_bit_writer hf_bits_begin(GByteArray *out, size_t room_bytes) {
    const guint before = out->len;
    return (hf_bit_writer){.at = g_byte_array_set_size(out, before + (guint)room_bytes)->data + before};
}

HF_BITS_INLINE void hf_bits_end(GByteArray *out, const hf_bit_writer *bits) {
    g_byte_array_set_size(out, (guint)(bits->at + (bits->pending_bits > 0) - out->data));
}

/* Zero for 0 and 1. */
HF_BITS_INLINE unsigned hf_highest_bit(uint64_t value) { return 63 ^ (unsigned)__builtin_clzll(value | 1); }

/* For a number of any size: its width, then its bits. */
HF_BITS_INLINE void hf_put_wide(hf_bit_writer *out, uint64_t value) {
    const unsigned width = hf_highest_bit(value) + 1, low = MIN(width, 48);
    hf_put_bits(out, (value & ((UINT64_C(1) << low) - 1)) << 6 | (width - 1), low + 6);
    if (width > low) hf_put_bits(out, value >> low, width - low);
}

/* A few bits in a register, so that several short numbers cost one access to memory. */
typedef struct {
    uint64_t bits;
    unsigned width;
} hf_code;

/* The bits are nonsense if the width is over 64. */
HF_BITS_INLINE hf_code hf_code_join(hf_code first, hf_code second) {
    return (hf_code){first.bits | second.bits << first.width % 64, first.width + second.width};
}

/* An exponential Golomb code, of a number whose run is shorter than the longest. */
HF_BITS_INLINE hf_code hf_code_of_small(uint64_t value, unsigned order) {
    value += UINT64_C(1) << order;
    const unsigned width = hf_highest_bit(value), run = width - order;
    return (hf_code){((value ^ UINT64_C(1) << width) << 1 | 1) << run, run + 1 + width};
}

/* Shifts such a code out of `in->bits`, and adds its width to `in->width`. At the longest run it gives nonsense. */
HF_BITS_INLINE uint64_t hf_code_take_small(hf_code *in, unsigned order) {
    const unsigned run = (unsigned)__builtin_ctzll(in->bits | 1 << HF_BITS_LONGEST_RUN), width = run + order;
    const uint64_t top = UINT64_C(1) << width,
                   value = (in->bits >> (run + 1) & (top - 1)) + top - (UINT64_C(1) << order);
    in->bits >>= run + 1 + width;
    in->width += run + 1 + width;
    return value;
}

/* For a number that is mostly below 2 to the `order`, or not far above. */
HF_BITS_INLINE void hf_put_small(hf_bit_writer *out, uint64_t value, unsigned order) {
    if (G_UNLIKELY(value >> order >= (1 << HF_BITS_LONGEST_RUN) - 1)) {
        hf_put_bits(out, 0, HF_BITS_LONGEST_RUN);
        hf_put_wide(out, value);
        return;
    }
    const hf_code code = hf_code_of_small(value, order);
    hf_put_bits(out, code.bits, code.width);
}

/* It reads zeros past the end, which hf_bits_finish then reports. */
typedef struct {
    const uint8_t *data;
    size_t size_bytes, position;
} hf_bit_reader;

/* At least the next 56 bits. */
HF_BITS_INLINE uint64_t hf_peek_bits(const hf_bit_reader *in) {
    const size_t at = in->position / 8;
    uint64_t bits = 0;
    if (G_LIKELY(at + sizeof bits <= in->size_bytes)) {
        memcpy(&bits, in->data + at, sizeof bits);
        return GUINT64_FROM_LE(bits) >> in->position % 8;
    }
    for (size_t i = in->size_bytes; i > at; i--) bits = bits << 8 | in->data[i - 1];
    return bits >> in->position % 8;
}

HF_BITS_INLINE uint64_t hf_take_bits(hf_bit_reader *in, unsigned width) {
    const uint64_t bits = hf_peek_bits(in);
    in->position += width;
    return bits & ((UINT64_C(1) << width) - 1);
}

HF_BITS_INLINE uint64_t hf_take_wide(hf_bit_reader *in) {
    const uint64_t bits = hf_peek_bits(in);
    const unsigned width = (bits & 63) + 1, low = MIN(width, 48);
    in->position += low + 6;
    const uint64_t value = bits >> 6 & ((UINT64_C(1) << low) - 1);
    return width > low ? value | hf_take_bits(in, width - low) << low : value;
}

HF_BITS_INLINE uint64_t hf_take_small(hf_bit_reader *in, unsigned order) {
    const uint64_t bits = hf_peek_bits(in);
    if (G_UNLIKELY(!(bits & ((1 << HF_BITS_LONGEST_RUN) - 1)))) {
        in->position += HF_BITS_LONGEST_RUN;
        return hf_take_wide(in);
    }
    const unsigned run = (unsigned)__builtin_ctzll(bits), width = run + order;
    const uint64_t top = UINT64_C(1) << width;
    in->position += run + 1 + width;
    return (bits >> (run + 1) & (top - 1)) + top - (UINT64_C(1) << order);
}

/* Moves `bytes`, at which the reader began, past what was read. */
HF_BITS_INLINE void hf_bits_finish(const hf_bit_reader *in, hf_bytes *bytes) {
    hf_take_raw(bytes, (in->position + 7) / 8);
}

/* Rising numbers, as steps in a code that follows their recent size. All zeros is the start. */
typedef struct {
    uint64_t last, usual_step;
} hf_climb;

HF_BITS_INLINE unsigned hf_climb_order(const hf_climb *climb) {
    return MIN(hf_highest_bit(climb->usual_step / 4), HF_BITS_HIGHEST_ORDER);
}

HF_BITS_INLINE uint64_t hf_climb_by(hf_climb *climb, uint64_t step) {
    climb->usual_step += step - climb->usual_step / 4; /* Four times a moving mean. */
    return climb->last += step;
}

HF_BITS_INLINE void hf_put_climb(hf_bit_writer *out, hf_climb *climb, uint64_t value) {
    hf_put_small(out, value - climb->last, hf_climb_order(climb));
    hf_climb_by(climb, value - climb->last);
}

HF_BITS_INLINE uint64_t hf_take_climb(hf_bit_reader *in, hf_climb *climb) {
    return hf_climb_by(climb, hf_take_small(in, hf_climb_order(climb)));
}
