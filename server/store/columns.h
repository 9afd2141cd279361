/* Private to the store: profiles and sketches as columns, in which like values sit together for the compressor. */
#pragma once

#include "store/bytes.h"
#include "store/records.h"

/* Sorts the profile, whose stacks must all be of one service. Whole numbers are kept exactly; fractions to 24 bits, and
 * variances to 16. */
void hf_columns_put_profile(GByteArray *out, hf_profile *profile);
/* Adds the rows to `out`. */
void hf_columns_take_profile(hf_profile *out, hf_bytes *in, uint32_t service);

void hf_columns_put_sketch(GByteArray *out, const hf_sketch_list *list);
/* Reuses `out->items`, which the caller frees with free(). */
void hf_columns_take_sketch(hf_sketch_list *out, hf_bytes *in);

/* Exactly. */
void hf_columns_put_tally(GByteArray *out, const hf_tally *tally);
void hf_columns_take_tally(hf_tally *tally, hf_bytes *in);

void hf_columns_put_gc(GByteArray *out, const hf_gc *gc, const hf_gc_extras *extras);
void hf_columns_take_gc(hf_gc *out, hf_gc_extras *out_extras, hf_bytes *in);
