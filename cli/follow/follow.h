/* `heapfleet import --follow`. */
#pragma once

#include "cli/client.h"

/* Sends the collections in the logs at `paths`, which ends with NULL, until a signal comes or all were pipes that
 * have ended and been delivered. Returns the exit status. */
int hf_follow(hf_client *client, const hf_identity *identity, char *const *paths, int64_t interval_ns);
