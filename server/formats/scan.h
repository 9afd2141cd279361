/* Each of these skips blanks and then takes one token from `*at`. If there is none, it is false and moves nothing. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline const char *hf_scan_blanks(const char *at) {
    while (*at == ' ' || *at == '\t') at++;
    return at;
}

/* In any letter case. */
static inline bool hf_scan_word(const char **at, const char *word) {
    const char *start = hf_scan_blanks(*at);
    if (g_ascii_strncasecmp(start, word, strlen(word)) != 0) return false;
    *at = start + strlen(word);
    return true;
}

static inline bool hf_scan_digits(const char **at, uint64_t *out, const char *start, unsigned base) {
    uint64_t value = 0;
    const char *end = start;
    for (; base == 16 ? g_ascii_isxdigit(*end) : g_ascii_isdigit(*end); end++) {
        const unsigned digit = *end <= '9' ? *end - '0' : (*end | ' ') - 'a' + 10;
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value)) return false;
    }
    if (end == start) return false;
    *at = end;
    *out = value;
    return true;
}

static inline bool hf_scan_decimal(const char **at, uint64_t *out) {
    return hf_scan_digits(at, out, hf_scan_blanks(*at), 10);
}

/* With or without "0x". */
static inline bool hf_scan_hex(const char **at, uint64_t *out) {
    const char *start = hf_scan_blanks(*at);
    return hf_scan_digits(at, out, start + (start[0] == '0' && (start[1] | ' ') == 'x' ? 2 : 0), 16);
}
