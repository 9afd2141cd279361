#include "export/numbers.h"

#include <math.h>

int64_t hf_round_carrying(double value, double *carry) {
    if (value >= 0x1p63) return INT64_MAX;
    const double whole = floor(value), rest = value - whole + *carry;
    const int up = rest >= 0.5;
    *carry = rest - up;
    return (int64_t)whole + up;
}

void hf_put_decimal(GString *out, double value) {
    if (!isfinite(value)) return;
    if (fabs(value) < 1e-9) value = 0;
    const int places = fabs(value) >= 1000 || value == 0 ? 0 : 5 - (int)floor(log10(fabs(value)));
    g_string_append_printf(out, "%.*f", places, value);
    if (!places) return;
    size_t length = out->len;
    while (out->str[length - 1] == '0') length--;
    g_string_truncate(out, length - (out->str[length - 1] == '.'));
}
