#include "cluster/connection.h"

#include <stdatomic.h>
#include <stdio.h>

#include "cluster/credentials.h"
#include "endpoint/token_file.h"

/* A node that is frozen or cut off closes no socket, so only unanswered pings tell of it. */
enum { PING_MS = 1000, MAX_UNANSWERED_PINGS = 3, CONNECT_MS = 2000, WRITE_MS = 5000, RECONNECT_MS = 250 };
enum { CLOSE_MS = 5000, MAX_CHALLENGES = 8 };

#define URL_PATTERN "^((nats|tls)://)?([^/@\\s]+@)?([\\w.-]+|\\[[\\da-fA-F:]+\\])(:\\d{1,5})?$"

static void on_lost(natsConnection *connection, void *context) {
    (void)context;
    if (!natsConnection_IsClosed(connection)) fprintf(stderr, "heapfleet: lost the connection to NATS; trying again\n");
}

static void on_found(natsConnection *connection, void *context) {
    (void)connection;
    (void)context;
    fprintf(stderr, "heapfleet: connected to NATS again\n");
}

/* A subscriber that overflows reads what it missed from the log. */
static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status, void *context) {
    (void)connection;
    (void)subscription;
    (void)context;
    if (status != NATS_SLOW_CONSUMER) fprintf(stderr, "heapfleet: NATS says: %s\n", natsStatus_GetText(status));
}

static hf_status set_urls(natsOptions *settings, const hf_cluster_options *options, hf_error *error) {
    bool is_secure = options->ca_file || options->certificate_file;
    int count = 0;
    for (; options->urls[count]; count++) {
        if (!g_regex_match_simple(URL_PATTERN, options->urls[count], G_REGEX_RAW, 0))
            return hf_fail(error, HF_ERR_MALFORMED, "URL %d of --nats is not like nats://HOST:4222 or tls://HOST:4222",
                           count + 1);
        is_secure |= g_str_has_prefix(options->urls[count], "tls://");
    }
    if (!count) return hf_fail(error, HF_ERR_MALFORMED, "--nats is empty; it needs a URL such as nats://HOST:4222");
    natsOptions_SetServers(settings, (const char **)options->urls, count);
    if (is_secure) natsOptions_SetSecure(settings, true);
    return HF_OK;
}

static hf_status set_tls(natsOptions *settings, const hf_cluster_options *options, hf_error *error) {
    if (options->ca_file && natsOptions_LoadCATrustedCertificates(settings, options->ca_file))
        return hf_fail(error, HF_ERR_IO, "cannot read a PEM certificate from %s", options->ca_file);
    if (options->certificate_file &&
        natsOptions_LoadCertificatesChain(settings, options->certificate_file, options->key_file))
        return hf_fail(error, HF_ERR_IO, "cannot read a PEM certificate from %s and its key from %s",
                       options->certificate_file, options->key_file);
    return HF_OK;
}

static hf_status set_credentials(natsOptions *settings, const hf_cluster_options *options, hf_error *error) {
    const char *secret_file = options->password_file ? options->password_file : options->token_file;
    g_auto(GStrv) secrets = NULL;
    const hf_status status = secret_file ? hf_token_file_read(&secrets, secret_file, error) : HF_OK;
    if (status) return status;
    if (secrets && options->password_file)
        natsOptions_SetUserInfo(settings, options->user, secrets[0]);
    else if (secrets)
        natsOptions_SetToken(settings, secrets[0]);
    return options->credentials_file ? hf_credentials_use(settings, options->credentials_file, error) : HF_OK;
}

static void set_patience(natsOptions *settings) {
    natsOptions_SetName(settings, "heapfleet");
    natsOptions_SetTimeout(settings, CONNECT_MS);
    natsOptions_SetPingInterval(settings, PING_MS);
    natsOptions_SetMaxPingsOut(settings, MAX_UNANSWERED_PINGS);
    natsOptions_SetWriteDeadline(settings, WRITE_MS);
    natsOptions_SetMaxReconnect(settings, -1);
    natsOptions_SetReconnectWait(settings, RECONNECT_MS);
    natsOptions_SetReconnectJitter(settings, RECONNECT_MS, RECONNECT_MS);
    natsOptions_SetFailRequestsOnDisconnect(settings, true);
    natsOptions_SetSendAsap(settings, true);
    natsOptions_SetDisconnectedCB(settings, on_lost, NULL);
    natsOptions_SetReconnectedCB(settings, on_found, NULL);
    natsOptions_SetErrorHandler(settings, on_error, NULL);
}

/* In our own words, since libnats's may quote the URL or the credentials. */
static const char *explain(natsStatus status) {
    switch (status) {
    case NATS_CONNECTION_AUTH_FAILED:
        return "it refuses the credentials";
    case NATS_SSL_ERROR:
        return "TLS failed; check --nats-ca, the name in its certificate, and whether it wants --nats-cert";
    case NATS_SECURE_CONNECTION_WANTED:
        return "it does not offer TLS";
    case NATS_SECURE_CONNECTION_REQUIRED:
        return "it requires TLS";
    case NATS_NO_SERVER:
    case NATS_TIMEOUT:
        return "no server answers at the URLs of --nats";
    default:
        return natsStatus_GetText(status);
    }
}

static atomic_bool is_closing;
static void (*give_up)(void);

void hf_connection_give_up(void) { give_up(); }

/* libnats stops trying once a node has twice refused the credentials, or has sent an error that it does not know. */
static void on_closed(natsConnection *connection, void *context) {
    (void)context;
    if (is_closing) return;
    const char *nodes_words;
    const natsStatus status = natsConnection_GetLastError(connection, &nodes_words);
    fprintf(stderr, "heapfleet: NATS has shut this server out: %s\n",
            status == NATS_ERR ? nodes_words : explain(status));
    give_up();
}

static natsStatus sign_in(natsConnection **out, natsOptions *settings) {
    natsStatus status = natsConnection_Connect(out, settings);
    for (int i = 1; status && i < MAX_CHALLENGES && hf_credentials_take_bad_luck(); i++)
        status = natsConnection_Connect(out, settings);
    return status;
}

hf_status hf_connection_open(natsConnection **out, const hf_cluster_options *options, hf_error *error) {
    natsOptions *settings;
    if (natsOptions_Create(&settings)) return hf_fail(error, HF_ERR_NOMEM, "cannot start libnats");
    set_patience(settings);
    give_up = options->give_up;
    natsOptions_SetClosedCB(settings, on_closed, NULL);
    hf_status status = set_urls(settings, options, error);
    if (!status) status = set_tls(settings, options, error);
    if (!status) status = set_credentials(settings, options, error);
    const natsStatus connected = status ? NATS_OK : sign_in(out, settings);
    natsOptions_Destroy(settings);
    if (connected) status = hf_fail(error, HF_ERR_IO, "cannot connect to NATS: %s", explain(connected));
    if (status) nats_CloseAndWait(CLOSE_MS);
    return status;
}

G_LOCK_DEFINE_STATIC(retired);
static GSList *retired;

void hf_connection_retire(natsSubscription *subscription) {
    G_LOCK(retired);
    retired = g_slist_prepend(retired, subscription);
    G_UNLOCK(retired);
}

void hf_connection_close(natsConnection *connection) {
    is_closing = true;
    natsConnection_Close(connection); /* Which waits for the thread that reads messages. */
    g_clear_slist(&retired, (GDestroyNotify)natsSubscription_Destroy);
    natsConnection_Destroy(connection);
    nats_CloseAndWait(CLOSE_MS);
}
