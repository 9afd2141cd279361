/* Pushes and acknowledgements to bytes and back. Thread safe. */
#pragma once

#include <glib.h>

#include "wire/push.h"

/* A hash of all that defines a location, but for its module's directory, which differs between hosts. */
uint64_t hf_location_key(const hf_location *location);
/* The key of the stack whose locations have these keys. */
uint64_t hf_stack_key(const uint64_t *location_keys, size_t depth, uint32_t flags);
/* The key of that stack with these labels, in any order. With none it is the same. */
uint64_t hf_labelled_key(uint64_t stack_key, const hf_label *labels, size_t count);

/* Encodes the push as it is; the decoder is the judge of whether it is within the limits. */
GByteArray *hf_push_encode(const hf_push *push);
/* Sets the two `sent_` fields of an encoded push by appending them, since the last value of a field wins. */
void hf_push_stamp(GByteArray *body, uint64_t sent_age_ns, int64_t sent_unix_ns);

/* Checks every length, index, number and text, so that the result can be trusted. It keeps no pointer into `body`.
 * HF_ERR_MALFORMED: not a valid push. HF_ERR_MISMATCH: of a newer protocol. HF_ERR_LIMIT: past a limit of base/caps.h.
 */
hf_status hf_push_decode(hf_push **out, const uint8_t *body, size_t size_bytes, hf_error *error);
/* Only for what hf_push_decode gave. Takes NULL. */
void hf_push_free(hf_push *push);

GByteArray *hf_ack_encode(const hf_ack *ack);
/* HF_ERR_MALFORMED: not an acknowledgement, such as a proxy's page or an empty body. */
hf_status hf_ack_decode(hf_ack *out, const uint8_t *body, size_t size_bytes);
