#include "cli/serve_cluster.h"

#include "base/clock.h"
#include "base/units.h"

#define NAME "heapfleet"
#define KEEP "24h"

enum { MAX_REPLICAS = 5, LEAST_LOG_BYTES = 1 << 30 };

const hf_option hf_serve_cluster_options[] = {
    {"nats", "URLS", "Be one of a cluster, whose log is on these NATS servers", .is_list = true},
    {"partitions", "LIST", "Store only these of the 64, such as 0-31 (default: all)", .is_list = true},
    {"nats-name", "NAME", .help = "Begins the subjects and streams (default: " NAME ")"},
    {"nats-user", "NAME", .help = "Sign in to NATS as this user"},
    {"nats-password-file", "FILE", .help = "That user's password"},
    {"nats-token-file", "FILE", .help = "Sign in to NATS with this token"},
    {"nats-creds", "FILE", .help = "Sign in to NATS with this .creds file"},
    {"nats-ca", "FILE", .help = "Require TLS of NATS, and trust this PEM authority"},
    {"nats-cert", "FILE", .help = "Show NATS this PEM certificate"},
    {"nats-key", "FILE", .help = "The certificate's PEM key"},
    {"nats-replicas", "N", .help = "Copies of a new log (default: 3, or 1 on a lone NATS)"},
    {"nats-keep", "DURATION", .help = "How long a new log keeps pushes (default: " KEEP ")"},
    {"nats-max-disk", "SIZE", .help = "The most that it keeps of them (default: none)"},
    {0}};

static int read_access(hf_cluster_options *options, const hf_arguments *arguments) {
    options->user = hf_argument(arguments, "nats-user");
    options->password_file = hf_argument(arguments, "nats-password-file");
    options->token_file = hf_argument(arguments, "nats-token-file");
    options->credentials_file = hf_argument(arguments, "nats-creds");
    options->ca_file = hf_argument(arguments, "nats-ca");
    options->certificate_file = hf_argument(arguments, "nats-cert");
    options->key_file = hf_argument(arguments, "nats-key");
    if (!options->user != !options->password_file) return hf_refuse("--nats-user and --nats-password-file go together");
    if (!options->certificate_file != !options->key_file) return hf_refuse("--nats-cert and --nats-key go together");
    if (!!options->user + !!options->token_file + !!options->credentials_file > 1)
        return hf_refuse("give only one of --nats-user, --nats-token-file and --nats-creds");
    return 0;
}

static int read_log(hf_cluster_options *options, const hf_arguments *arguments) {
    const char *replicas = hf_argument(arguments, "nats-replicas"), *disk = hf_argument(arguments, "nats-max-disk");
    const char *keep = hf_argument(arguments, "nats-keep") ? hf_argument(arguments, "nats-keep") : KEEP;
    uint64_t count = 0;
    if (replicas && !g_ascii_string_to_unsigned(replicas, 10, 1, MAX_REPLICAS, &count, NULL))
        return hf_refuse("--nats-replicas is %s; it needs a whole number from 1 to %d", replicas, MAX_REPLICAS);
    options->replicas = (int)count;
    if (hf_parse_duration(&options->keep_ns, keep) || options->keep_ns < HF_NS_PER_S ||
        !g_ascii_isalpha(keep[strlen(keep) - 1]))
        return hf_refuse("--nats-keep is %s; it needs a duration with its unit, such as " KEEP, keep);
    if (disk && (hf_parse_bytes(&options->max_bytes, disk) || options->max_bytes < LEAST_LOG_BYTES))
        return hf_refuse("--nats-max-disk is %s; it needs a size of 1GiB or more", disk);
    return 0;
}

int hf_serve_read_cluster(hf_cluster_options *options, const hf_arguments *arguments) {
    for (const hf_option *option = hf_serve_cluster_options; !options->urls && option->name; option++)
        if (hf_argument(arguments, option->name))
            return hf_refuse("--%s is for a cluster, so it needs --nats", option->name);
    const char *partitions = hf_argument(arguments, "partitions");
    hf_error error;
    options->partitions = HF_ALL_PARTITIONS;
    if (partitions && hf_partitions_parse(&options->partitions, partitions, &error))
        return hf_refuse("--partitions: %s", error.message);
    options->name = hf_argument(arguments, "nats-name") ? hf_argument(arguments, "nats-name") : NAME;
    if (!g_regex_match_simple("^[A-Za-z0-9_-]{1,32}\\z", options->name, G_REGEX_RAW, 0))
        return hf_refuse("--nats-name is %s; it needs 1 to 32 letters, digits, - or _", options->name);
    return read_access(options, arguments) || read_log(options, arguments) ? HF_EXIT_ERROR : 0;
}
