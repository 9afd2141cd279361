#include "cluster/credentials.h"

#include <stdatomic.h>
#include <stdio.h>

#include "endpoint/token_file.h"

/* By their shapes, since libnats's own reader fails on CRLF. */
typedef struct {
    const char *name, *pattern;
} part;

static const part JWT = {"JWT", "(?<!\\S)eyJ[\\w-]+\\.[\\w-]+\\.[\\w-]+(?!\\S)"};
static const part SEED = {"seed", "(?<!\\S)SU[A-Z2-7]{56}(?!\\S)"};

static hf_status read_part(char **out, const char *path, const part *wanted, hf_error *error) {
    g_autofree char *text = NULL;
    const hf_status status = hf_secret_file_read(&text, path, error);
    if (status) return status;
    g_autoptr(GRegex) shape = g_regex_new(wanted->pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(shape, text, 0, &match))
        return hf_fail(error, HF_ERR_MALFORMED, "%s is not a .creds file: it has no user's %s", path, wanted->name);
    *out = g_match_info_fetch(match, 0);
    return HF_OK;
}

static char *reread(const char *path, const part *wanted) {
    char *found = NULL;
    hf_error error;
    if (read_part(&found, path, wanted, &error)) fprintf(stderr, "heapfleet: %s\n", error.message);
    return found;
}

static natsStatus give_jwt(char **out, char **out_why, void *path) {
    (void)out_why;
    *out = reread(path, &JWT);
    return *out ? NATS_OK : NATS_INVALID_ARG;
}

static atomic_bool had_bad_luck;

bool hf_credentials_take_bad_luck(void) { return atomic_exchange(&had_bad_luck, false); }

/* Before 3.8, libnats leaves out a signature whose first byte is zero. NATS would call the credentials wrong. */
static natsStatus sign(char **out_why, unsigned char **out, int *out_size_bytes, const char *challenge, void *path) {
    (void)out_why;
    g_autofree char *seed = reread(path, &SEED);
    g_autofree unsigned char *signature = NULL;
    if (!seed || nats_Sign(seed, challenge, &signature, out_size_bytes)) return NATS_INVALID_ARG;
    if (!signature[0]) {
        had_bad_luck = true;
        return NATS_ILLEGAL_STATE;
    }
    *out = g_steal_pointer(&signature);
    return NATS_OK;
}

hf_status hf_credentials_use(natsOptions *settings, const char *path, hf_error *error) {
    g_autofree char *jwt = NULL, *seed = NULL;
    hf_status status = read_part(&jwt, path, &JWT, error);
    if (!status) status = read_part(&seed, path, &SEED, error);
    if (status) return status;
    g_autofree unsigned char *signature = NULL;
    if (nats_Sign(seed, "trial", &signature, &(int){0}))
        return hf_fail(error, HF_ERR_MALFORMED, "the seed in %s is damaged", path);
    natsOptions_SetUserCredentialsCallbacks(settings, give_jwt, (void *)path, sign, (void *)path);
    return HF_OK;
}
