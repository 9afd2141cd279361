#include "http/keyring.h"

#include <glib.h>
#include <gnutls/crypto.h>
#include <inttypes.h>
#include <string.h>

#include "endpoint/token_file.h"

/* Digests are all of one length, so comparing them does not show a token's. */
typedef struct {
    uint8_t bytes[32];
} digest;

typedef struct {
    unsigned count;
    digest digests[HF_MAX_TOKENS];
} token_list;

struct hf_keyring {
    GMutex lock;
    token_list lists[HF_TOKEN_ROLES];
};

static digest digest_of(const char *token) {
    digest out;
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, token, strlen(token), out.bytes)) g_error("GnuTLS refuses SHA-256");
    return out;
}

hf_keyring *hf_keyring_new(void) {
    hf_keyring *keyring = g_new0(hf_keyring, 1);
    g_mutex_init(&keyring->lock);
    return keyring;
}

void hf_keyring_free(hf_keyring *keyring) {
    if (keyring) g_mutex_clear(&keyring->lock);
    g_free(keyring);
}

hf_status hf_keyring_load(unsigned *out_count, hf_keyring *keyring, hf_role role, const char *path, hf_error *error) {
    g_auto(GStrv) tokens = NULL;
    const hf_status status = hf_token_file_read(&tokens, path, error);
    if (status) return status;
    token_list list = {0};
    for (char **token = tokens; *token; token++) {
        if (list.count == HF_MAX_TOKENS)
            return hf_fail(error, HF_ERR_LIMIT, "%s holds more than %d tokens", path, HF_MAX_TOKENS);
        if (strlen(*token) > HF_MAX_TOKEN_BYTES)
            return hf_fail(error, HF_ERR_LIMIT, "%s holds a token of over %d characters", path, HF_MAX_TOKEN_BYTES);
        list.digests[list.count++] = digest_of(*token);
    }
    g_mutex_lock(&keyring->lock);
    keyring->lists[role] = list;
    g_mutex_unlock(&keyring->lock);
    *out_count = list.count;
    return HF_OK;
}

hf_roles hf_keyring_roles_of(hf_keyring *keyring, const char *token) {
    const digest given = digest_of(token);
    hf_roles roles = 0;
    g_mutex_lock(&keyring->lock);
    for (unsigned role = 0; role < HF_TOKEN_ROLES; role++)
        for (unsigned i = 0; i < keyring->lists[role].count; i++)
            roles |= (unsigned)!gnutls_memcmp(&keyring->lists[role].digests[i], &given, sizeof given) << role;
    g_mutex_unlock(&keyring->lock);
    return roles;
}

static char *sign(const digest *key, int64_t end_unix_s) {
    g_autofree char *end = g_strdup_printf("%" PRId64, end_unix_s);
    g_autofree char *signature = g_compute_hmac_for_string(G_CHECKSUM_SHA256, key->bytes, sizeof key->bytes, end, -1);
    return g_strconcat(end, ".", signature, NULL);
}

char *hf_session_new(const char *token, int64_t now_unix_s) {
    const digest key = digest_of(token);
    return sign(&key, now_unix_s + HF_SESSION_S);
}

static bool has_signed(const token_list *list, const char *session, int64_t end_unix_s) {
    const size_t length = strlen(session);
    bool found = false;
    for (unsigned i = 0; i < list->count; i++) {
        g_autofree char *right = sign(&list->digests[i], end_unix_s);
        found |= strlen(right) == length && !gnutls_memcmp(right, session, length);
    }
    return found;
}

bool hf_keyring_knows_session(hf_keyring *keyring, const char *session, int64_t now_unix_s) {
    const int64_t end_unix_s = g_ascii_strtoll(session, NULL, 10);
    if (end_unix_s <= now_unix_s) return false;
    g_mutex_lock(&keyring->lock);
    const bool found = has_signed(&keyring->lists[HF_ROLE_READ], session, end_unix_s) ||
                       has_signed(&keyring->lists[HF_ROLE_ADMIN], session, end_unix_s);
    g_mutex_unlock(&keyring->lock);
    return found;
}
