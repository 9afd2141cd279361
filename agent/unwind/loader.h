/* Libraries' constructors are called from the dynamic loader's entry code. It is the outermost frame, but has no unwind
 * data to say so. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <sys/auxv.h>

enum { HF_LOADER_ENTRY_BYTES = 128 };

/* For a return address that has no unwind data. */
static inline bool hf_is_loader_entry(uintptr_t pc) {
    const uintptr_t base = getauxval(AT_BASE);
    return base != 0 && pc - (base + ((const ElfW(Ehdr) *)base)->e_entry) < HF_LOADER_ENTRY_BYTES;
}
