/* Delivers a reading in pushes that are small enough for the wire, and that let agents' pushes in between. */
#pragma once

#include "formats/reader.h"

/* No query sees a reading in several parts before its last one, and sending it again goes on where it stopped.
 * `*out_is_duplicate`: the server had all of it. Fails as `send` does. */
hf_status hf_reading_send(bool *out_is_duplicate, const hf_reading *reading, hf_send_fn send, void *context,
                          hf_error *error);
