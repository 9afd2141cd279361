/* Signing in to NATS with a .creds file. It is read for each connection, so a renewed one needs no restart. */
#pragma once

#include <nats/nats.h>

#include "base/status.h"

/* The status of a connection that drew a challenge which libnats cannot answer. The next one draws another. */
#define HF_UNLUCKY_CHALLENGE NATS_ILLEGAL_STATE

/* `path` must outlive the connection. The error never quotes the file's content.
 * HF_ERR_IO: it cannot be read. HF_ERR_LIMIT: it is too large. HF_ERR_MALFORMED: it lacks the JWT or the seed. */
hf_status hf_credentials_use(natsOptions *settings, const char *path, hf_error *error);
