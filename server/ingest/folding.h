/* Past a service's limit on new stacks, a push's rows are added up under [other], so that totals stay exact. */
#pragma once

#include "store/writer.h"

/* Which of a push's stacks go where. All zeros folds nothing. */
typedef struct {
    GHashTable *others; /* By a folded stack's key: the [other] that stands for it. */
    bool has_undefined;
} hf_folding;

/* Chooses the stacks that have no room, and stores none. Call hf_folding_fini on failure too. */
hf_status hf_folding_plan(hf_folding *out, hf_writer *writer, uint32_t service, const hf_push *push, hf_error *error);
/* Also folds a stack that the push does not define. Its heap is not known, so it is taken for malloc's. */
void hf_folding_add_undefined(hf_folding *folding, const uint64_t *key);
void hf_folding_fini(hf_folding *folding);

/* Stores the push's other stacks, and each [other]. */
hf_status hf_folding_add_stacks(const hf_folding *folding, hf_writer *writer, uint32_t service, const hf_push *push,
                                hf_error *error);

/* The key under which rows of that key are stored. */
uint64_t hf_folding_key(const hf_folding *folding, uint64_t key);
/* Whether some of the table's rows are folded. `out_samples` gets theirs, and may be NULL. */
bool hf_folding_touches(double *out_samples, const hf_folding *folding, const hf_push *push, hf_plain_table table);
