/* Prometheus's text format, version 0.0.4. A family is its heading and then all its samples. */
#pragma once

#include <glib.h>

#include "base/latency.h"
#include "wire/push.h"

#define HF_PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* It is a counter if its name ends with "_total", and else a gauge. `help` is one line without backslashes. */
void hf_prometheus_heading(GString *out, const char *name, const char *help);
/* The labels' values may be any UTF-8. A NAN is not known, and is left out. */
void hf_prometheus_sample(GString *out, const char *name, const hf_label *labels, size_t label_count, double value);

/* Whole families. */
void hf_prometheus_single(GString *out, const char *name, const char *help, double value);
void hf_prometheus_histogram(GString *out, const char *name, const char *help, const hf_latency *latency);
