/* Numbers the pairs of a label's name and value that the process has used. The table only grows and outlasts a fork, so
 * a number is good in any thread for good. Any thread may call these once hf_self is set, without holding a lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ledger/layout.h"
#include "probe/guest.h"

typedef uint16_t hf_label_id; /* 0 is none. */

typedef struct {
    uint64_t hash;
    const char *name, *value;
    hf_label_id other; /* The same name with the value "[other]"; 0 for a heap. */
    bool is_heap;
} hf_label_entry;

extern HF_HIDDEN hf_label_entry hf_label_table[];

bool hf_label_exists(hf_label_id id);

/* For a thread's label. Gives the name's "[other]" if the value is NULL or cannot be had, and 0 if the name cannot. A
 * bad call is counted. */
hf_label_id hf_label_find(const char *name, const char *value);

/* 0, and counted, for a bad call. */
hf_label_id hf_label_find_heap(const char *name);
