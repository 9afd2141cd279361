/* Finds the description of a function's frames in the .eh_frame section of the module that holds it. */
#pragma once

#include "unwind/x86_64/cursor.h"

/* A frame description entry, together with what it takes from its common information entry. */
typedef struct {
    hf_cursor common_program, program;
    uintptr_t first_address;
    uint64_t code_factor;
    int64_t data_factor;
    bool signal_frame; /* The frame outside this one was interrupted, and made no call. */
} hf_fde;

typedef enum {
    HF_FDE_FOUND,
    HF_FDE_MISSING,   /* The module does not describe the address, or its description is damaged. */
    HF_FDE_NO_MODULE, /* Generated code, or no code at all. What __register_frame was told is behind a lock. */
} hf_fde_search;

hf_fde_search hf_fde_find(hf_fde *out, uintptr_t address);
