#include "cli/serve_access.h"

#include "base/clock.h"
#include "base/units.h"

const hf_option hf_serve_access_options[] = {
    {"push-token-file", "FILE", .help = "Tokens, one a line, that may push and import"},
    {"read-token-file", "FILE", .help = "Tokens that may query, scrape and sign in"},
    {"admin-token-file", "FILE", .help = "Tokens that may do all that, upload symbols, delete and back up"},
    {"tls-cert", "FILE", .help = "Serve HTTPS with this PEM certificate and its chain"},
    {"tls-key", "FILE", .help = "The certificate's PEM key"},
    {"allow-remote", .help = "Allow an address that other machines can reach, without tokens"},
    {"allow-host", "NAMES", "The names that DNS or a proxy gives this server", .is_list = true},
    {"client-timeout", "DURATION", .help = "The time for a request's headers, and for a stall (default: 20s)"},
    {0}};

int hf_serve_read_access(hf_server_options *options, const hf_arguments *arguments) {
    for (hf_role role = 0; role < HF_ROLE_NONE; role++) {
        g_autofree char *name = g_strconcat(hf_role_name(role), "-token-file", NULL);
        options->token_files[role] = hf_argument(arguments, name);
    }
    options->certificate_file = hf_argument(arguments, "tls-cert");
    options->key_file = hf_argument(arguments, "tls-key");
    if (!options->certificate_file != !options->key_file)
        return hf_refuse("--tls-cert and --tls-key go together; they may name one file that holds both");
    for (const char *const *host = options->allowed_hosts; *host; host++)
        if (!g_regex_match_simple("^([\\w.-]+|\\[[\\da-fA-F:]+\\])(:\\d+)?$", *host, G_REGEX_RAW, 0))
            return hf_refuse("--allow-host has \"%s\"; it needs whole names such as heap.example.com", *host);
    const char *timeout = hf_argument(arguments, "client-timeout");
    if (timeout && (hf_parse_duration(&options->client_timeout_ns, timeout) ||
                    options->client_timeout_ns < HF_NS_PER_S || options->client_timeout_ns > 60 * HF_NS_PER_S))
        return hf_refuse("--client-timeout is %s; it needs a duration from 1s to 60s", timeout);
    return 0;
}

void hf_serve_warn_of_access(const hf_server *server, const hf_server_options *options) {
    static const char *const DEEDS[] = {[HF_ROLE_ADMIN] = "upload symbols, delete or back up",
                                        [HF_ROLE_READ] = "read",
                                        [HF_ROLE_PUSH] = "push or import"};
    const char *const *files = options->token_files;
    const bool has_tokens = files[HF_ROLE_ADMIN] || files[HF_ROLE_READ] || files[HF_ROLE_PUSH];
    for (hf_role role = 0; has_tokens && role < HF_ROLE_NONE; role++)
        if (!files[role])
            hf_say("there is no --%s-token-file, so %s can %s", hf_role_name(role),
                   files[HF_ROLE_ADMIN] ? "only an admin token" : "nobody", DEEDS[role]);
    if (hf_server_is_loopback(server)) return;
    if (!has_tokens)
        hf_say("warning: there are no tokens, so whoever reaches this address can read, write and delete");
    else if (!options->certificate_file)
        hf_say("warning: without --tls-cert or a proxy that adds TLS, tokens cross the network in the clear");
}
