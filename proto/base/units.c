#include "base/units.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    double factor;
} unit;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

/* strtod would follow the host's locale, in which the decimal mark may be a comma. */
static bool take_number(double *out, const char **next) {
    const char *at = *next;
    double digits = 0, scale = 1;
    if (!is_digit(*at)) return false;
    for (; is_digit(*at); at++) digits = digits * 10 + (*at - '0');
    if (*at == '.' && is_digit(at[1])) {
        for (at++; is_digit(*at); at++) {
            digits = digits * 10 + (*at - '0');
            scale *= 10;
        }
    }
    *out = digits / scale;
    *next = at;
    return true;
}

/* Takes a number and its unit, from a table that ends with a NULL name. */
static const unit *take_quantity(double *out, const char **next, const unit *units) {
    double number;
    const char *at = *next + strspn(*next, " ");
    if (!take_number(&number, &at)) return NULL;
    at += strspn(at, " ");
    size_t length = 0;
    while (is_letter(at[length])) length++;
    for (; units->name; units++) {
        if (strlen(units->name) != length || strncasecmp(at, units->name, length) != 0) continue;
        *out = number * units->factor;
        *next = at + length + strspn(at + length, " ");
        return units;
    }
    return NULL;
}

hf_status hf_parse_bytes(uint64_t *out_bytes, const char *text) {
    static const unit units[] = {{"", 1},       {"b", 1},        {"k", 0x1p10},   {"kib", 0x1p10}, {"kb", 1e3},
                                 {"m", 0x1p20}, {"mib", 0x1p20}, {"mb", 1e6},     {"g", 0x1p30},   {"gib", 0x1p30},
                                 {"gb", 1e9},   {"t", 0x1p40},   {"tib", 0x1p40}, {"tb", 1e12},    {NULL, 0}};
    double bytes;
    if (!take_quantity(&bytes, &text, units) || *text || !(bytes < 0x1p63)) return HF_ERR_MALFORMED;
    *out_bytes = (uint64_t)(bytes + 0.5);
    return HF_OK;
}

hf_status hf_parse_duration(int64_t *out_ns, const char *text) {
    static const unit units[] = {{"", 1e9},     {"us", 1e3},   {"ms", 1e6},    {"s", 1e9},      {"m", 60e9},
                                 {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}, {"w", 604800e9}, {NULL, 0}};
    double total_ns = 0;
    bool first = true;
    do {
        double part_ns;
        const unit *used = take_quantity(&part_ns, &text, units);
        /* "1h30" could mean minutes or seconds. */
        if (!used || (!*used->name && (*text || !first))) return HF_ERR_MALFORMED;
        total_ns += part_ns;
        first = false;
    } while (*text);
    if (!(total_ns < 0x1p63)) return HF_ERR_MALFORMED;
    *out_ns = (int64_t)(total_ns + 0.5);
    return HF_OK;
}
