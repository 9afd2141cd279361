/* Pushes and answers cross NATS compressed: it stores a push three times, and sends it more often. Thread safe. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/status.h"

GBytes *hf_packing_pack(const uint8_t *body, size_t size_bytes);
/* HF_ERR_IO: it is damaged, or unpacks to more than `max_bytes`. */
hf_status hf_packing_unpack(GBytes **out, const GByteArray *packed, size_t max_bytes, hf_error *error);
