/* Turns one upload into its instance's next push, and waits until that is stored. Thread safe. */
#pragma once

#include "pyroscope/receiver.h"

typedef struct hf_keeper hf_keeper;

hf_keeper *hf_keeper_new(const hf_intake *intake);
void hf_keeper_free(hf_keeper *keeper);

/* What it unpacks comes off the budget. Fails as hf_receiver_take does. */
hf_status hf_keeper_take(hf_fate *out, hf_keeper *keeper, const hf_upload *upload, size_t *budget_bytes,
                         hf_error *error);
