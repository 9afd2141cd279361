#include "cli/client.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "endpoint/endpoint.h"
#include "http/server.h"
#include "present/fields.h"
#include "wire/codec.h"

enum {
    ANSWER_TIMEOUT_S = 120, /* The server gives a query 30 s, once its turn has come. */
    MAX_ANSWER_MIB = 512,
    MAX_QUERY_BYTES = 7000, /* Proxies commonly take a request line of 8 KiB. */
    MAX_BUSY_WAIT_S = 30,
    JSON_REAL_DIGITS = 15,
    DIRECTORY_WAIT_MS = 3000,
    DIRECTORY_POLL_MS = 25,
};

const hf_option hf_client_options[] = {{"server", "URL", .help = "The server (default: $HEAPFLEET_SERVER)"},
                                       {"data", "DIR", .help = "Use this data directory, with no standing server"},
                                       HF_ACCESS_OPTIONS,
                                       {0}};
const hf_option hf_json_options[] = {{"json", .help = "Print the API's answer as JSON"}, {0}};
const hf_option hf_wrapper_options[] = {
    {"wrappers", "on|off", "Charge wrappers such as xmalloc to their callers (default: on)", .is_parameter = true},
    {"more-wrappers", "NAMES", "More wrappers, such as 'pool_alloc,arena_*'", .is_parameter = true, .is_list = true},
    {0}};
const hf_option hf_range_options[] = {
    {"from", "TIME", "now-1h, RFC 3339 or Unix seconds (default: the first data)", .is_parameter = true},
    {"to", "TIME", "The range's end (default: now)", .is_parameter = true},
    {0}};
const hf_option hf_timeline_options[] = {
    {"instance", "ID", "This instance, in place of a selector's largest", .is_parameter = true},
    {"axis", "time|bytes", "Age, or bytes allocated plus freed (default: time)", .is_parameter = true},
    {0}};

struct hf_client {
    hf_endpoint endpoint;
    CURL *curl;
    char curl_message[CURL_ERROR_SIZE];
    hf_server *private_server;
    char *retention_note, *shortfall_note; /* The last that were shown. */
};

static size_t take_body(const char *data, size_t one, size_t size_bytes, GString *body) {
    (void)one;
    if (body->len + size_bytes > (size_t)MAX_ANSWER_MIB << 20) return 0;
    g_string_append_len(body, data, (gssize)size_bytes);
    return size_bytes;
}

static hf_status client_new(hf_client **out, const char *url, hf_error *error) {
    hf_endpoint endpoint;
    const hf_status status = hf_endpoint_init(&endpoint, url, error);
    if (status) return status;
    hf_client *client = g_new0(hf_client, 1);
    client->endpoint = endpoint;
    client->curl = hf_endpoint_handle_new(&endpoint);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, (long)ANSWER_TIMEOUT_S);
    curl_easy_setopt(client->curl, CURLOPT_ERRORBUFFER, client->curl_message);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, take_body);
    *out = client;
    return HF_OK;
}

static hf_status open_remote(hf_client **out, const char *url, hf_error *error) {
    g_autoptr(hf_client) client = NULL;
    hf_status status = client_new(&client, url, error);
    if (!status) status = hf_endpoint_authorize(client->curl, error);
    if (!status) *out = g_steal_pointer(&client);
    return status;
}

hf_status hf_client_open_private(hf_client **out, const char *directory, hf_error *error) {
    hf_server *server = NULL;
    hf_status status = hf_server_start(&server, &(hf_server_options){directory, .listen = "127.0.0.1:0"}, error);
    if (!status) status = client_new(out, hf_server_url(server), error);
    if (status)
        hf_server_stop(server);
    else
        (*out)->private_server = server;
    return status;
}

/* A mistyped directory must not turn into a new, empty store. */
static hf_status open_existing(hf_client **out, const char *directory, hf_error *error) {
    g_autofree char *format = g_build_filename(directory, "format", NULL);
    if (access(format, F_OK) != 0)
        return hf_fail(error, HF_ERR_IO, "%s is not a heapfleet data directory (%s: %s)", directory, format,
                       g_strerror(errno));
    /* Another command may have it for a moment, as in `diff <(heapfleet top ...) <(heapfleet top ...)`. */
    for (int waited_ms = 0;; waited_ms += DIRECTORY_POLL_MS) {
        const hf_status status = hf_client_open_private(out, directory, error);
        if (status != HF_ERR_MISMATCH || waited_ms >= DIRECTORY_WAIT_MS) return status;
        g_usleep(DIRECTORY_POLL_MS * 1000UL);
    }
}

void hf_client_export_options(const hf_arguments *arguments) {
    const char *token_file = hf_argument(arguments, "token-file"), *ca_file = hf_argument(arguments, "ca-file");
    if (token_file) g_unsetenv("HEAPFLEET_TOKEN");
    if (token_file) g_setenv("HEAPFLEET_TOKEN_FILE", token_file, TRUE);
    if (ca_file) g_setenv("HEAPFLEET_CA_FILE", ca_file, TRUE);
}

hf_status hf_client_open(hf_client **out, const hf_arguments *arguments, hf_error *error) {
    hf_client_export_options(arguments);
    const char *url = hf_argument(arguments, "server"), *directory = hf_argument(arguments, "data");
    if (url && directory) return hf_fail(error, HF_ERR_MALFORMED, "give either --server or --data, not both");
    if (directory) return open_existing(out, directory, error);
    if (!url) url = hf_setting("HEAPFLEET_SERVER");
    if (url) return open_remote(out, url, error);
    return hf_fail(error, HF_ERR_NOT_FOUND,
                   "no server is set: give --server URL or --data DIR, or set HEAPFLEET_SERVER");
}

void hf_client_free(hf_client *client) {
    if (!client) return;
    curl_easy_cleanup(client->curl);
    hf_server_stop(client->private_server);
    hf_endpoint_fini(&client->endpoint);
    g_free(client->retention_note);
    g_free(client->shortfall_note);
    g_free(client);
}

const char *hf_client_url(const hf_client *client) { return client->endpoint.url; }

void hf_parameters_add(GString *parameters, const char *name, const char *value) {
    if (!value) return;
    g_string_append_printf(parameters, "%s%s=", parameters->len ? "&" : "", name);
    g_string_append_uri_escaped(parameters, value, NULL, FALSE);
}

GString *hf_client_parameters(const hf_arguments *arguments) {
    GString *parameters = g_string_new(NULL);
    for (const hf_option *const *list = arguments->command->options; *list; list++) {
        for (const hf_option *option = *list; option->name; option++) {
            g_autofree char *name = g_strdelimit(g_strdup(option->name), "-", '_');
            if (option->is_parameter) hf_parameters_add(parameters, name, hf_argument(arguments, option->name));
        }
    }
    return parameters;
}

static long answer_code(const hf_client *client) {
    long code = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

static hf_status judge_transfer(const hf_client *client, CURLcode result, hf_error *error) {
    if (result == CURLE_OK) return HF_OK;
    if (result == CURLE_WRITE_ERROR)
        return hf_fail(error, HF_ERR_LIMIT, "the answer of %s is larger than %d MiB", client->endpoint.shown_url,
                       MAX_ANSWER_MIB);
    if (result == CURLE_COULDNT_CONNECT)
        return hf_fail(error, HF_ERR_IO, "cannot connect to %s; is `heapfleet serve` running there?",
                       client->endpoint.shown_url);
    return hf_fail(error, HF_ERR_IO, "no answer from %s: %s%s", client->endpoint.shown_url,
                   *client->curl_message ? client->curl_message : curl_easy_strerror(result),
                   hf_endpoint_tls_advice(&client->endpoint, result));
}

static hf_status perform(GString *body, hf_client *client, hf_error *error) {
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, g_string_truncate(body, 0));
    return judge_transfer(client, curl_easy_perform(client->curl), error);
}

static hf_status transfer(GString *body, hf_client *client, const char *path, const char *parameters, bool as_form,
                          hf_error *error) {
    g_autofree char *url =
        g_strconcat(client->endpoint.url, path, *parameters && !as_form ? "?" : NULL, parameters, NULL);
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    if (as_form)
        curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, parameters);
    else
        curl_easy_setopt(client->curl, CURLOPT_HTTPGET, 1L);
    return perform(body, client, error);
}

static bool means_busy(long code) { return code == 429 || (code >= 502 && code <= 504); }

static hf_status explain(const hf_client *client, long code, const json_t *problem, hf_error *error) {
    const bool is_busy = means_busy(code);
    const hf_status status = is_busy       ? HF_ERR_FULL
                             : code >= 500 ? HF_ERR_IO
                             : code == 404 ? HF_ERR_NOT_FOUND
                                           : HF_ERR_MALFORMED;
    const char *detail = hf_field_text(problem, "detail");
    if (code == 401 || code == 403)
        return hf_fail(error, status, "%s refused access (HTTP %ld)%s%.200s%s", client->endpoint.shown_url, code,
                       *detail ? ": " : "", detail, hf_endpoint_access_advice(code, detail));
    if (*detail) return hf_fail(error, status, "%s", detail);
    if (code == 413 || code == 414 || code == 431)
        return hf_fail(error, status, "the selector and options are too long for %s (HTTP %ld)",
                       client->endpoint.shown_url, code);
    if (is_busy || code >= 500) return hf_fail(error, status, "%s answered HTTP %ld", client->endpoint.shown_url, code);
    const char *moved = NULL;
    curl_easy_getinfo(client->curl, CURLINFO_REDIRECT_URL, &moved);
    if (moved)
        return hf_fail(error, HF_ERR_MISMATCH, "%s redirects to %.*s; give the server's own URL",
                       client->endpoint.shown_url, (int)strcspn(moved, "?"), moved);
    return hf_fail(error, HF_ERR_MISMATCH, "%s does not answer as a heapfleet server does (HTTP %ld)",
                   client->endpoint.shown_url, code);
}

static void tell_of_header(char **last_told, hf_client *client, const char *name) {
    struct curl_header *note;
    if (curl_easy_header(client->curl, name, 0, CURLH_HEADER, -1, &note) || g_strcmp0(note->value, *last_told) == 0)
        return;
    g_free(*last_told);
    *last_told = g_strdup(note->value);
    hf_say("%s", note->value);
}

static void tell_of_gaps(hf_client *client) {
    tell_of_header(&client->retention_note, client, "Heapfleet-Retention");
    tell_of_header(&client->shortfall_note, client, "Heapfleet-Incomplete");
}

static hf_status fetch(GString *body, hf_client *client, const char *path, const GString *parameters, hf_error *error) {
    const char *encoded = parameters ? parameters->str : "";
    const bool as_form = strlen(encoded) > MAX_QUERY_BYTES;
    hf_status status = transfer(body, client, path, encoded, as_form, error);
    if (!status && as_form && answer_code(client) == 405) status = transfer(body, client, path, encoded, false, error);
    if (!status && answer_code(client) == 200) tell_of_gaps(client);
    if (status || answer_code(client) == 200) return status;
    json_auto_t *problem = json_loadb(body->str, body->len, 0, NULL);
    return explain(client, answer_code(client), problem, error);
}

hf_status hf_client_get_file(GString *out, hf_client *client, const char *path, const GString *parameters,
                             hf_error *error) {
    const hf_status status = fetch(out, client, path, parameters, error);
    const char *type = NULL;
    curl_easy_getinfo(client->curl, CURLINFO_CONTENT_TYPE, &type);
    /* Such as a proxy's page for signing in. */
    return !status && (!type || g_str_has_prefix(type, "text/html")) ? explain(client, 200, NULL, error) : status;
}

hf_status hf_client_get(json_t **out, hf_client *client, const char *path, const GString *parameters, hf_error *error) {
    g_autoptr(GString) body = g_string_new(NULL);
    const hf_status status = fetch(body, client, path, parameters, error);
    if (status) return status;
    json_auto_t *answer = json_loadb(body->str, body->len, 0, NULL);
    if (!json_is_object(answer)) return explain(client, 200, answer, error);
    *out = json_incref(answer);
    return HF_OK;
}

typedef struct {
    const hf_client *client;
    hf_download_fn sink;
    void *context;
    GString *problem;
    hf_status status;
    hf_error *error;
} download;

static size_t take_download(const char *data, size_t one, size_t size_bytes, download *d) {
    if (answer_code(d->client) != 200) return take_body(data, one, size_bytes, d->problem);
    if (size_bytes) d->status = d->sink(d->context, data, size_bytes, d->error);
    return d->status ? 0 : size_bytes;
}

hf_status hf_client_download(hf_client *client, const char *path, hf_download_fn sink, void *context, hf_error *error) {
    g_autoptr(GString) body = g_string_new(NULL);
    g_autofree char *url = g_strconcat(client->endpoint.url, path, NULL);
    download d = {client, sink, context, body, .error = error};
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, take_download);
    curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, &d);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, 0L);
    curl_easy_setopt(client->curl, CURLOPT_TCP_KEEPALIVE, 1L);
    const CURLcode result = curl_easy_perform(client->curl);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, (long)ANSWER_TIMEOUT_S);
    curl_easy_setopt(client->curl, CURLOPT_WRITEFUNCTION, take_body);
    const hf_status status = d.status ? d.status : judge_transfer(client, result, error);
    if (status || answer_code(client) == 200) return status;
    json_auto_t *problem = json_loadb(body->str, body->len, 0, NULL);
    return explain(client, answer_code(client), problem, error);
}

hf_status hf_client_delete(json_t **out, hf_client *client, const char *path, const GString *parameters,
                           hf_error *error) {
    curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, "DELETE");
    const hf_status status = hf_client_get(out, client, path, parameters, error);
    curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, NULL);
    return status;
}

/* A server that has taken some parts of a file is worth waiting for even if it names no time. */
static hf_status perform_patiently(GString *body, hf_client *client, int64_t left_s, bool is_midway, hf_error *error) {
    for (;;) {
        const hf_status status = perform(body, client, error);
        int64_t pause_s = status ? 0 : hf_endpoint_retry_after_s(client->curl);
        if (!status && !pause_s && is_midway && means_busy(answer_code(client))) pause_s = 1;
        if (!pause_s || pause_s > left_s) return status;
        g_usleep((gulong)pause_s * G_USEC_PER_SEC);
        left_s -= pause_s;
    }
}

static hf_status send_push(hf_ack *out, hf_client *client, const hf_push *push, int64_t wait_s, hf_error *error) {
    g_autoptr(GByteArray) request = hf_push_encode(push);
    g_autoptr(GString) body = g_string_new(NULL);
    g_autofree char *url = g_strconcat(client->endpoint.url, "/api/v1/push", NULL);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/x-protobuf");
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE, (long)request->len);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, request->data);
    const hf_status status = perform_patiently(body, client, wait_s, push->first_sequence > 1, error);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE, -1L);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    if (status || (answer_code(client) == 200 && !hf_ack_decode(out, (const uint8_t *)body->str, body->len)))
        return status;
    json_auto_t *problem = json_loadb(body->str, body->len, 0, NULL);
    return explain(client, answer_code(client), problem, error);
}

hf_status hf_client_push(hf_ack *out, hf_client *client, const hf_push *push, hf_error *error) {
    return send_push(out, client, push, MAX_BUSY_WAIT_S, error);
}

hf_status hf_client_push_once(hf_ack *out, hf_client *client, const hf_push *push, hf_error *error) {
    return send_push(out, client, push, 0, error);
}

hf_status hf_client_post_file(json_t **out, hf_client *client, const char *path, FILE *file, int64_t size_bytes,
                              hf_error *error) {
    g_autoptr(GString) body = g_string_new(NULL);
    g_autofree char *url = g_strconcat(client->endpoint.url, path, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/octet-stream");
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, NULL);
    curl_easy_setopt(client->curl, CURLOPT_POST, 1L);
    curl_easy_setopt(client->curl, CURLOPT_READDATA, file);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size_bytes);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, 0L);
    curl_easy_setopt(client->curl, CURLOPT_TCP_KEEPALIVE, 1L);
    const hf_status status = perform(body, client, error);
    curl_easy_setopt(client->curl, CURLOPT_TIMEOUT, (long)ANSWER_TIMEOUT_S);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE, -1L);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, NULL);
    curl_slist_free_all(headers);
    if (status) return status;
    json_auto_t *answer = json_loadb(body->str, body->len, 0, NULL);
    if (answer_code(client) == 413 && !*hf_field_text(answer, "detail"))
        return hf_fail(error, HF_ERR_MALFORMED, "the file is too large for a proxy at %s (HTTP 413)",
                       client->endpoint.shown_url);
    if (answer_code(client) != 200 || !json_is_object(answer))
        return explain(client, answer_code(client), answer, error);
    *out = json_incref(answer);
    return HF_OK;
}

void hf_print_json(const json_t *answer) {
    json_dumpf(answer, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(JSON_REAL_DIGITS));
    putchar('\n');
}
