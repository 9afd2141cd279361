/* Writing quantities. It is apart from reading them because the probe, which has no libm, only reads. */
#include "base/units.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    const char *name;
    double factor;
} unit;

/* Three significant digits, in the largest of the ascending `units` that the value fills. */
static hf_short_text format_scaled(double value, const unit *units) {
    while (units[1].name && fabs(value) >= units[1].factor) units++;
    const double scaled = value / units->factor, size = fabs(scaled);
    hf_short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2, scaled, units->name);
    return out;
}

static hf_short_text format_plain(double value, const char *suffix) {
    hf_short_text out;
    snprintf(out.text, sizeof out.text, "%.*g%s", fabs(value) >= 999.5 ? 5 : 3,
             fabs(value) >= 100 ? round(value) : value, suffix);
    return out;
}

hf_short_text hf_format_bytes(double bytes) {
    static const unit units[] = {{"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30},
                                 {"TiB", 0x1p40}, {"PiB", 0x1p50}, {NULL, 0}};
    return fabs(bytes) < 1024 ? format_plain(bytes, " B") : format_scaled(bytes, units);
}

hf_short_text hf_format_count(double count) {
    static const unit units[] = {{"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {NULL, 0}};
    return fabs(count) < 1e4 ? format_plain(count, "") : format_scaled(count, units);
}

hf_short_text hf_format_duration(double seconds) {
    static const unit units[] = {{"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}, {NULL, 0}};
    return format_scaled(seconds, units);
}
