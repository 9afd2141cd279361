/* A push as the log has it: compressed, since NATS stores it three times and sends it more often. Thread safe. */
#pragma once

#include "wire/codec.h"

/* Takes an encoded push. */
GBytes *hf_packing_pack(const uint8_t *body, size_t size_bytes);
/* Fails as hf_push_decode does. */
hf_status hf_packing_unpack(hf_push **out, size_t *out_size_bytes, const GByteArray *packed, hf_error *error);
