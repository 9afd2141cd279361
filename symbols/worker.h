/* Looks addresses up in a short-lived child process, whose memory and time are limited and whose crash harms nobody.
 * The child is a fork, so no other thread of the caller may be inside GLib. */
#pragma once

#include "symbols/symbols.h"

typedef struct {
    uint64_t memory_bytes; /* Beyond what the caller already uses. */
    unsigned seconds;
} hf_worker_limits;

/* Puts the calling process under the limits. It ends with SIGALRM when its time is up, and with its parent's thread. */
void hf_worker_confine(hf_worker_limits limits);

typedef struct hf_symbol_worker hf_symbol_worker;

/* Starts on `return_addresses`, as for hf_symbols_lookup, and keeps no pointer. HF_ERR_IO: cannot start a process. */
hf_status hf_symbol_worker_start(hf_symbol_worker **out, const hf_symbols_source *source,
                                 const uint64_t *return_addresses, size_t count, hf_worker_limits limits,
                                 hf_error *error);

/* Becomes readable when hf_symbol_worker_collect has something to do. */
int hf_symbol_worker_fd(const hf_symbol_worker *worker);
/* Takes what the child has written, without waiting. True once the child has ended. */
bool hf_symbol_worker_collect(hf_symbol_worker *worker);

/* After the child has ended: the frames of the next address, in the order given. False when there are no more, which
 * comes early if the child met a limit or crashed. The texts last as long as the worker. */
bool hf_symbol_worker_next(hf_symbol_worker *worker, hf_source_frame frames[HF_MAX_INLINE_DEPTH], size_t *count);

/* Ends the child if it still runs. */
void hf_symbol_worker_free(hf_symbol_worker *worker);
