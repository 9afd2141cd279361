/* A push's rows under the store's numbers for their stacks. */
#pragma once

#include "ingest/folding.h"

/* Set the first two, and leave the rest zeros. */
typedef struct {
    hf_writer *writer;
    const hf_push *push;
    hf_folding folding;
    uint64_t *plain_ids[HF_PLAIN_TABLE_COUNT]; /* As the check found them, which spares a second look-up. */
} hf_numbering;

void hf_numbering_fini(hf_numbering *numbering);

/* Comes first, and once.
 * HF_ERR_NOT_FOUND: a row's stack is neither in the store nor in the push, unless those are `folded`. */
hf_status hf_numbering_check(hf_numbering *numbering, uint32_t service, bool folded, hf_error *error);

/* These two need the push's stacks to have been stored. `out` is empty. */
hf_status hf_numbering_rows(hf_profile *out, const hf_numbering *numbering, uint32_t service, const hf_profile *rows,
                            hf_error *error);
/* Both parts of a table. `out_plain` lasts as long as the numbering. */
hf_status hf_numbering_table(hf_profile *out, hf_plain_rows *out_plain, hf_numbering *numbering, uint32_t service,
                             hf_plain_table table, hf_error *error);
