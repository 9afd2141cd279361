/* Private to the module: one loan's letters, out and back. */
#pragma once

#include "federation/internal.h"
#include "federation/loan.h"

typedef struct {
    const hf_federation *federation;
    hf_loan_terms terms;
    uint64_t loan;
    int64_t patience_ns;  /* For servers that say nothing. */
    GAsyncQueue *replies; /* Of hf_heard. */
} hf_inbox;

hf_inbox hf_inbox_make(const hf_federation *federation, hf_loan_terms terms);
void hf_inbox_fini(hf_inbox *inbox);

/* Fills in the sender and the loan. `body` may be NULL. */
void hf_inbox_send(hf_inbox *inbox, hf_subject subject, hf_letter letter, GBytes *body);

typedef struct {
    enum { HF_HEARD_NOTHING, HF_HEARD_OF_NO_LISTENER, HF_HEARD_LETTER } what;
    hf_letter letter;
    GBytes *body; /* The caller's, or NULL. */
} hf_heard;

/* Waits for the next reply. It hears nothing only if none has come by `until_ns`. Fails as the terms' check does. */
hf_status hf_inbox_hear(hf_heard *out, hf_inbox *inbox, int64_t until_ns, hf_error *error);
