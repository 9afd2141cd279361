/* Who sent a profile, as far as its labels tell. */
#pragma once

#include "formats/labels.h"
#include "formats/pprof_reader.h"
#include "pyroscope/upload.h"

/* It points into itself, so it cannot be copied. */
typedef struct {
    char service[HF_MAX_LABEL_VALUE_BYTES + 1], version[HF_MAX_LABEL_VALUE_BYTES + 1];
    hf_label_set labels;
    uint64_t key[2]; /* A hash of all that is the same in each profile of a process, the labels left out included. */
    bool is_one_process; /* No other running process has that key. */
} hf_sender;

/* HF_ERR_LIMIT. */
hf_status hf_sender_identify(hf_sender *out, const hf_upload *upload, const hf_pprof_facts *facts, hf_error *error);
/* Sets the service, the version and the labels, which then point into `sender`. */
void hf_sender_name(hf_identity *identity, const hf_sender *sender);
