/* Reading the token files and the certificate, at the start and again on request. */
#include "http/exchange.h"

hf_status hf_secrets_open(hf_server *server, const hf_server_options *options, hf_error *error) {
    for (hf_role role = 0; role < HF_ROLE_NONE; role++) {
        const char *path = server->token_files[role] = g_strdup(options->token_files[role]);
        if (!path) continue;
        if (!server->keyring) server->keyring = hf_keyring_new();
        hf_error cause;
        const hf_status status = hf_keyring_load(&(unsigned){0}, server->keyring, role, path, &cause);
        if (status) return hf_fail(error, status, "--%s-token-file: %s", hf_role_name(role), cause.message);
    }
    if (!options->certificate_file) return HF_OK;
    server->tls = hf_tls_new(options->certificate_file, options->key_file);
    return hf_tls_load(server->tls, error);
}

void hf_secrets_close(hf_server *server) {
    for (hf_role role = 0; role < HF_ROLE_NONE; role++) g_free(server->token_files[role]);
    hf_keyring_free(server->keyring);
    hf_tls_free(server->tls);
}

void hf_server_reload(hf_server *server, void (*say)(const char *format, ...)) {
    hf_error error;
    for (hf_role role = 0; role < HF_ROLE_NONE; role++) {
        if (!server->token_files[role]) continue;
        unsigned count;
        if (hf_keyring_load(&count, server->keyring, role, server->token_files[role], &error))
            say("keeping the old %s tokens: %s", hf_role_name(role), error.message);
        else
            say("reloaded %u %s token%s", count, hf_role_name(role), count == 1 ? "" : "s");
    }
    if (server->tls && hf_tls_load(server->tls, &error))
        say("keeping the old certificate: %s", error.message);
    else if (server->tls)
        say("reloaded the certificate");
    else if (!server->keyring)
        say("there are no tokens and no certificate to reload");
}
