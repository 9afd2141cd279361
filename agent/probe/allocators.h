/* How to ask each allocator for its statistics. */
#pragma once

#include "ledger/layout.h"

typedef struct {
    /* At start-up; it may allocate. False if this allocator cannot be asked. */
    bool (*prepare)(void);
    /* Sets the parts in `out`, which starts at zero, and if `walks`, the bins in `blocks`. It takes the allocator's
     * locks and needs a large stack, but does not allocate. One call at a time. False if there is no answer. */
    bool (*read)(hf_ledger_statistics *out, hf_free_blocks *blocks);
    bool walks; /* Its time grows with the number of free blocks. */
} hf_allocator_reader;

extern const hf_allocator_reader hf_glibc_reader, hf_jemalloc_reader, hf_tcmalloc_reader;

/* An allocator's figures are not of one instant, so a part can exceed its whole. */
static inline uint64_t hf_bytes_beyond(uint64_t whole_bytes, uint64_t part_bytes) {
    return whole_bytes > part_bytes ? whole_bytes - part_bytes : 0;
}
