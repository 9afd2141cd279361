/* What the calls of heapfleet.h share. */
#pragma once

#include <string.h>

#include "ledger/writer_calls.h"
#include "probe/instance.h"
#include "probe/record.h"
#include "probe/sampler.h"

/* Makes the ledger if there is none yet. NULL if the agent is off, or there can be none. */
HF_INLINE hf_ledger_file *hf_calls_ledger(void) {
    hf_instance *self = hf_self;
    if (!self) return NULL;
    if (HF_UNLIKELY(!self->file) && !self->has_failed) hf_record_open(NULL);
    return self->file;
}

static inline void hf_calls_count_bad(hf_bad_call kind) {
    hf_ledger_file *file = hf_calls_ledger();
    if (file) hf_ledger_count_bad_call(file, kind);
}

/* Extends a hash by at most `limit_bytes` of a text. Texts, like stacks, are told apart by their hashes alone. */
HF_INLINE uint64_t hf_hash_text(uint64_t hash, const char *text, size_t limit_bytes) {
    size_t left_bytes = strnlen(text, limit_bytes);
    uint64_t word;
    for (; left_bytes >= sizeof word; left_bytes -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = hf_scramble(hash ^ word);
    }
    for (word = left_bytes + 1; left_bytes; left_bytes--) word = word << 8 | (uint8_t)*text++;
    return hf_scramble(hash ^ word);
}
