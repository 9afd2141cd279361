/* The fields of the API's JSON answers, and how their figures read, alike on a page and in a terminal. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/units.h"

/* These take any value, or NULL, as `object`. What is missing or of another type gives "", NAN or false. */
const char *hf_field_text(const json_t *object, const char *key);
double hf_field_number(const json_t *object, const char *key);
bool hf_field_is(const json_t *object, const char *key, const char *text);

/* Each gives "-" for NAN. */
hf_short_text hf_format_metric(const char *metric, double value); /* Bytes or a count, by the metric's name. */
hf_short_text hf_format_change(double fraction);                  /* "+51%", "-0.3%" */
hf_short_text hf_format_share(double fraction);                   /* "14%", "0.3%" */
hf_short_text hf_format_time(double unix_s);                      /* "2026-01-31 12:00:00 UTC" */
