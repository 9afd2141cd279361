/* Private to the store: the fixed lists of numbers in a block. */
#pragma once

#include "store/bytes.h"
#include "store/records.h"

/* Exactly. */
void hf_columns_put_tally(GByteArray *out, const hf_tally *tally);
void hf_columns_take_tally(hf_tally *tally, hf_bytes *in);

void hf_columns_put_gc(GByteArray *out, const hf_gc *gc, const hf_gc_extras *extras);
void hf_columns_take_gc(hf_gc *out, hf_gc_extras *out_extras, hf_bytes *in);
