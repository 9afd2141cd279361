/* A thread's labels. */
#pragma once

#include "probe/label_table.h"

enum { HF_MAX_THREAD_LABELS = HF_MAX_ROW_LABELS - 1 }; /* A row's last is for its heap. */

typedef struct {
    uint64_t hash;                      /* The sum of the labels' hashes. While it is 0, `ids` means nothing. */
    hf_label_id ids[HF_MAX_ROW_LABELS]; /* In any order, with gaps. */
} hf_label_set;

extern HF_HIDDEN HF_THREAD_LOCAL hf_label_set hf_thread_labels;
