/* Signing in to NATS with a .creds file. It is read for each connection, so a renewed one needs no restart. */
#pragma once

#include <nats/nats.h>
#include <stdbool.h>

#include "base/status.h"

/* `path` must outlive the connection. The error never quotes the file's content.
 * HF_ERR_IO: it cannot be read. HF_ERR_LIMIT: it is too large. HF_ERR_MALFORMED: it lacks the JWT or the seed. */
hf_status hf_credentials_use(natsOptions *settings, const char *path, hf_error *error);
/* Whether a sign-in has failed, since the last call, on a challenge that libnats cannot answer. */
bool hf_credentials_take_bad_luck(void);
