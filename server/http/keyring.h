/* The server's tokens, kept only as digests, and the browser sessions that they sign. Thread safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "http/role.h"

enum { HF_MAX_TOKENS = 100, HF_MAX_TOKEN_BYTES = 1024, HF_SESSION_S = 7 * 24 * 3600 };

typedef struct hf_keyring hf_keyring;

hf_keyring *hf_keyring_new(void);
void hf_keyring_free(hf_keyring *keyring); /* Takes NULL. */

/* Replaces the role's tokens with those of the file, or on failure keeps them. Fails as hf_token_file_read does, and
 * with HF_ERR_LIMIT past the limits above. */
hf_status hf_keyring_load(unsigned *out_count, hf_keyring *keyring, hf_role role, const char *path, hf_error *error);

/* The roles whose files hold the token. Its time tells nothing of the tokens that are kept. */
hf_roles hf_keyring_roles_of(hf_keyring *keyring, const char *token);

/* A cookie's value, to release with g_free. It does not show the token, and the server keeps nothing of it. */
char *hf_session_new(const char *token, int64_t now_unix_s);
/* Whether it has not expired, and was made of a token that may still read. */
bool hf_keyring_knows_session(hf_keyring *keyring, const char *session, int64_t now_unix_s);
