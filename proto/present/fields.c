#include "present/fields.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const hf_short_text ABSENT = {"-"};

const char *hf_field_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double hf_field_number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

bool hf_field_is(const json_t *object, const char *key, const char *text) {
    return strcmp(hf_field_text(object, key), text) == 0;
}

hf_short_text hf_format_metric(const char *metric, double value) {
    if (isnan(value)) return ABSENT;
    return strstr(metric, "objects") ? hf_format_count(value) : hf_format_bytes(value);
}

static hf_short_text format_percent(const char *sign, double fraction) {
    if (isnan(fraction)) return ABSENT;
    const double percent = 100 * fabs(fraction);
    if (percent < 0.05) return (hf_short_text){"0%"};
    hf_short_text out;
    if (percent >= 1e9)
        snprintf(out.text, sizeof out.text, "%s%.2g%%", sign, percent);
    else
        snprintf(out.text, sizeof out.text, "%s%.*f%%", sign, percent < 9.95, percent);
    return out;
}

hf_short_text hf_format_change(double fraction) { return format_percent(fraction < 0 ? "-" : "+", fraction); }

hf_short_text hf_format_share(double fraction) { return format_percent("", fraction); }

hf_short_text hf_format_time(double unix_s) {
    if (!(fabs(unix_s) < 0x1p62)) return ABSENT;
    const time_t seconds = (time_t)unix_s;
    struct tm parts;
    hf_short_text out;
    return gmtime_r(&seconds, &parts) && strftime(out.text, sizeof out.text, "%F %T UTC", &parts) ? out : ABSENT;
}
