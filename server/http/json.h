/* How values are written in every answer. Each function gives a new reference, never NULL: json_pack's "o" takes it. */
#pragma once

#include <jansson.h>

#include "query/quality.h"
#include "query/sites.h"

/* A whole number is written without ".0"; NAN and the infinities are null. */
json_t *hf_json_number(double value);
/* An estimate of bytes or objects, without digits that mean nothing: whole from 1,000 up, else to six figures. */
json_t *hf_json_amount(double value);
/* Unix seconds; HF_TIME_DEFAULT is null. */
json_t *hf_json_time(int64_t time_ms);
/* NULL is null, and bytes that are not UTF-8 become U+FFFD. */
json_t *hf_json_text(const char *text);
/* {instances, lost_instances, warned_instances, sample_bytes, samples, missing_pushes, unnamed_share, loss: {...}} */
json_t *hf_json_quality(const hf_quality *quality);
/* {select, from, to, note}: the start of an answer about one selection. The note says why it is empty, if it is. */
json_t *hf_json_selection(const hf_selection *selection);
/* An instance's labels, with `service` and `version`. */
json_t *hf_json_labels(const hf_identity *identity);
/* {name, file, line} */
json_t *hf_json_frame(const hf_site_frame *frame);
/* An array of those, the allocating function first. */
json_t *hf_json_frames(const hf_site *site);
