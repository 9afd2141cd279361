/* Private to the store: profiles and sketches in a few bytes a row. */
#pragma once

#include "store/bytes.h"
#include "store/records.h"
#include "store/terse.h"

/* The stacks must all be of one service. Whole numbers are kept exactly; fractions to 23 bits, and variances to 16. */
void hf_packed_put_profile(GByteArray *out, const hf_profile *profile);
/* Fills `out`, which is empty, in order of stack. */
void hf_packed_take_profile(hf_profile *out, hf_bytes *in, uint32_t service);

/* The same record, from and to a terse table. */
void hf_packed_put_terse(GByteArray *out, const hf_terse *table);
void hf_packed_take_terse(hf_terse *out, hf_bytes *in);

/* Exactly. It is smallest if its samples were taken at that gap. */
void hf_packed_put_sketch(GByteArray *out, const hf_sketch_list *list, uint64_t sample_gap);
/* In order of size. Reuses `out->items`, which the caller frees with free(). */
void hf_packed_take_sketch(hf_sketch_list *out, hf_bytes *in);
