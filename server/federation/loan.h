/* One query's snapshots of enough stores to cover every partition once. For one thread at a time. */
#pragma once

#include "federation/federation.h"
#include "federation/shortfall.h"
#include "store/view.h"

typedef struct hf_loan hf_loan;

typedef struct {
    int64_t time_ns; /* The most that the query can take. */
    /* Called every few milliseconds of waiting. Its failure ends the wait, and is passed on. */
    hf_status (*check)(void *context, hf_error *error);
    void *context;
} hf_loan_terms;

/* `federation` must outlive it. */
hf_loan *hf_loan_new(const hf_federation *federation, hf_loan_terms terms);
void hf_loan_free(hf_loan *loan);

/* Once for a loan. The caller frees the view, and reads it only while the loan lasts. A partition that no server offers
 * is no failure. HF_ERR_FULL, from the view too: a server stopped answering. Also fails as hf_view_merge does. */
hf_status hf_loan_open(hf_view **out, hf_loan *loan, hf_error *error);
hf_shortfall hf_loan_shortfall(const hf_loan *loan);
/* HF_ERR_FULL if a server has stopped answering, whether or not the view's reader took note. What was read is then
 * void, but a new loan may find a replica. */
hf_status hf_loan_check(const hf_loan *loan, hf_error *error);
