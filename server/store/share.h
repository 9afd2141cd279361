/* Several stores read as one. Each lends a snapshot through a share, and a merged view puts questions to the shares.
 * Questions and answers are bytes, which the caller carries. */
#pragma once

#include "store/view.h"

/* It changes with the form of questions, answers or the records in them. */
enum { HF_SHARE_VERSION = 1 };
enum { HF_MAX_SOURCES = 64, HF_MAX_ANSWER_BYTES = 256 << 20 };

/* For one merged view, and one thread at a time. */
typedef struct hf_share hf_share;

/* Takes a snapshot. Fails as hf_view_new does. */
hf_status hf_share_new(hf_share **out, hf_store *store, hf_error *error);
void hf_share_free(hf_share *share); /* Takes NULL. */

/* Chooses the instances that a share shows. It must choose the same for every question. */
typedef struct {
    bool (*shows)(uint64_t choice, const hf_identity *identity);
    uint64_t choice;
} hf_share_filter;

/* HF_ERR_MALFORMED: it is not a question. HF_ERR_LIMIT: the answer is over HF_MAX_ANSWER_BYTES. HF_ERR_IO. */
hf_status hf_share_answer(GBytes **out, hf_share *share, hf_share_filter filter, GBytes *question, hf_error *error);

/* The way to one share. */
typedef struct {
    hf_status (*ask)(GBytes **out, void *context, GBytes *question, hf_error *error);
    void *context;
    size_t max_question_bytes;
} hf_source;

/* No two sources may show the same instance. The view has numbers of its own, by which a service, release or stack is
 * the same in all sources. It answers what queries ask: not hf_view_used_bytes, hf_view_find_service,
 * hf_view_each_location or hf_view_release. Its functions also fail as a source's `ask` does. */
hf_status hf_view_merge(hf_view **out, const hf_source *sources, size_t count, hf_error *error);
