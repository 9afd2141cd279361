/* What the text profiles of gperftools, Go, Java and jemalloc share: a header, records of raw addresses, and last what
 * those addresses mean. */
#pragma once

#include "formats/sites.h"
#include "formats/text.h"

typedef struct {
    hf_reading *out;
    hf_text text;
    uint64_t sample_bytes;
    const hf_location *stack[HF_MAX_STACK_DEPTH + 1]; /* Of the record in hand; one more shows that it is cut. */
    size_t depth;
    uint64_t highest_address;
} hf_heap_text;

/* As sampled. */
typedef struct {
    uint64_t live_objects, live_bytes, allocated_objects, allocated_bytes;
} hf_heap_counts;

/* Goes to the first line that starts with one of `headers`, which end with NULL. HF_ERR_NOT_FOUND: there is none.
 * Call hf_heap_text_fini on failure too. */
hf_status hf_heap_text_init(hf_heap_text *self, hf_reading *out, hf_input *input, const char *const *headers,
                            hf_error *error);
void hf_heap_text_fini(hf_heap_text *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hf_heap_text, hf_heap_text_fini)

/* Takes "1: 2 [3: 4]" from `*at`. */
bool hf_scan_heap_counts(const char **at, hf_heap_counts *out);
/* Makes the stack of "@ 0x1 0x2", which must end the line. */
bool hf_heap_text_take_addresses(hf_heap_text *self, const char *at);
/* Adds a frame outside the others. */
void hf_heap_text_add_frame(hf_heap_text *self, const hf_location *location);
/* Unsamples the counts, and adds them under the stack. `is_one_size`: the format keeps each size apart. */
hf_status hf_heap_text_add(hf_heap_text *self, const hf_heap_counts *counts, bool is_one_size, hf_error *error);

/* Whether the line in hand opens the memory map. */
bool hf_heap_text_is_at_map(const hf_heap_text *self);
/* Reads the rest of the file, and resolves every address against the map in it. */
hf_status hf_heap_text_read_map(hf_heap_text *self, hf_error *error);
/* HF_ERR_MALFORMED: the line in hand begins another profile. */
hf_status hf_heap_text_check_single(const hf_heap_text *self, hf_error *error);
