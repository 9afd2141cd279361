/* Other tools' labels, made fit for the wire, whose rules are stricter than theirs. */
#pragma once

#include "wire/push.h"

/* Empty when `count` is zero. `items` point into the set, so it cannot be copied. */
typedef struct {
    size_t count;
    hf_label items[HF_MAX_LABELS];
    char names[HF_MAX_LABELS][HF_MAX_LABEL_NAME_BYTES + 1], values[HF_MAX_LABELS][HF_MAX_LABEL_VALUE_BYTES + 1];
} hf_label_set;

/* Adds the label, with `_` for what a name cannot hold, `exported_` before a reserved name, and both cut to length.
 * False if it is left out: the set has `limit` labels or one of that name, or there is no name. */
bool hf_label_set_add(hf_label_set *set, size_t limit, const char *name, const char *value);

/* As much of `text` as fits, as valid UTF-8. */
void hf_label_mend_value(char out[HF_MAX_LABEL_VALUE_BYTES + 1], const char *text);
