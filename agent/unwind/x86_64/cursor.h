/* Reads DWARF's numbers from a range of bytes. A read past the end yields zero and marks the cursor as failed, so a
 * caller checks once, when it has finished. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *next, *end;
    bool failed;
} hf_cursor;

static inline bool hf_cursor_done(const hf_cursor *cursor) { return cursor->next == cursor->end; }

static inline uint64_t hf_cursor_fail(hf_cursor *cursor) {
    cursor->next = cursor->end;
    cursor->failed = true;
    return 0;
}

/* Splits off the next bytes as a cursor of their own. */
static inline hf_cursor hf_cursor_take(hf_cursor *cursor, uint64_t size_bytes) {
    if (size_bytes > (uint64_t)(cursor->end - cursor->next)) size_bytes = hf_cursor_fail(cursor);
    cursor->next += size_bytes;
    return (hf_cursor){.next = cursor->next - size_bytes, .end = cursor->next, .failed = cursor->failed};
}

/* `size_bytes` is from 1 to 8. */
static inline uint64_t hf_cursor_unsigned(hf_cursor *cursor, size_t size_bytes) {
    if (size_bytes > (size_t)(cursor->end - cursor->next)) return hf_cursor_fail(cursor);
    uint64_t value = 0;
    memcpy(&value, cursor->next, size_bytes);
    cursor->next += size_bytes;
    return value;
}

static inline uint8_t hf_cursor_byte(hf_cursor *cursor) { return (uint8_t)hf_cursor_unsigned(cursor, 1); }

static inline int64_t hf_sign_extend(uint64_t value, size_t bits) {
    const size_t spare_bits = bits < 64 ? 64 - bits : 0;
    return (int64_t)(value << spare_bits) >> spare_bits;
}

static inline int64_t hf_cursor_signed(hf_cursor *cursor, size_t size_bytes) {
    return hf_sign_extend(hf_cursor_unsigned(cursor, size_bytes), size_bytes * CHAR_BIT);
}

enum { HF_LEB_BITS = 7, HF_LEB_MORE = 1 << HF_LEB_BITS };

static inline uint64_t hf_cursor_uleb(hf_cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += HF_LEB_BITS) {
        const uint8_t byte = hf_cursor_byte(cursor);
        value |= (uint64_t)(byte % HF_LEB_MORE) << shift;
        if (byte < HF_LEB_MORE) return value;
    }
    return hf_cursor_fail(cursor);
}

static inline int64_t hf_cursor_sleb(hf_cursor *cursor) {
    const uint8_t *first = cursor->next;
    const uint64_t value = hf_cursor_uleb(cursor);
    return cursor->failed ? 0 : hf_sign_extend(value, (size_t)(cursor->next - first) * HF_LEB_BITS);
}
