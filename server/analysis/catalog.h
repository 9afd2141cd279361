/* The functions and stacks that the sides of a comparison share. Both are numbered densely from 0. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Stands for the whole service wherever a function's number is taken. */
#define HF_TOTAL UINT32_MAX
#define HF_TOTAL_NAME "[total]"

typedef struct {
    uint32_t function;
    uint32_t line;    /* Or 0. */
    const char *file; /* Or "". */
} hf_call;

typedef struct {
    size_t depth;
    hf_call calls[]; /* The allocating function first. At least one. */
} hf_calls;

/* Text is borrowed, and must outlive the catalog. */
typedef struct {
    GPtrArray *names;  /* const char *, by function. */
    GPtrArray *stacks; /* hf_calls *, by stack. */
} hf_catalog;

void hf_catalog_init(hf_catalog *catalog);
void hf_catalog_fini(hf_catalog *catalog);
/* Adds the stack numbered `stacks->len`, for the caller to fill in. */
hf_calls *hf_catalog_add_stack(hf_catalog *catalog, size_t depth);

static inline const hf_calls *hf_catalog_stack(const hf_catalog *catalog, uint64_t stack) {
    return catalog->stacks->pdata[stack];
}

static inline const char *hf_catalog_name(const hf_catalog *catalog, uint32_t function) {
    return function == HF_TOTAL ? HF_TOTAL_NAME : catalog->names->pdata[function];
}
