/* The one way in which commands reach a server: its HTTP API. */
#pragma once

#include <jansson.h>

#include "base/status.h"
#include "cli/command.h"
#include "wire/push.h"

/* --server, --data, --token-file and --ca-file, which hf_client_open reads. */
extern const hf_option hf_client_options[];
/* The last two, for a command whose --data means something else. */
// clang-format off
#define HF_ACCESS_OPTIONS \
    {"token-file", "FILE", .help = "Send the token in FILE (default: $HEAPFLEET_TOKEN, else $HEAPFLEET_TOKEN_FILE)"}, \
    {"ca-file", "FILE", .help = "Trust these certificates for https (default: $HEAPFLEET_CA_FILE)"}
// clang-format on
/* --json, for a command that prints a result. */
extern const hf_option hf_json_options[];
/* --wrappers and --more-wrappers, for a route that names allocation sites. They are parameters. */
extern const hf_option hf_wrapper_options[];
/* --from and --to. They are parameters. */
extern const hf_option hf_range_options[];
/* --instance and --axis, for a route that gives a timeline. They are parameters. */
extern const hf_option hf_timeline_options[];

typedef struct hf_client hf_client;

/* Sets the variables that --token-file and --ca-file stand for, as hf_client_open does. Before any thread starts. */
void hf_client_export_options(const hf_arguments *arguments);

/* The server is that of --server, or a private one on the directory of --data, which must hold a store, or that of
 * HEAPFLEET_SERVER. The token comes from HEAPFLEET_TOKEN or HEAPFLEET_TOKEN_FILE.
 * HF_ERR_NOT_FOUND: none is set. Other failures: a bad URL, token or directory. */
hf_status hf_client_open(hf_client **out, const hf_arguments *arguments, hf_error *error);
/* A client of a private server on a loopback port, which lasts as long as it does. The directory is made if missing. */
hf_status hf_client_open_private(hf_client **out, const char *directory, hf_error *error);
/* Takes NULL. */
void hf_client_free(hf_client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hf_client, hf_client_free)

/* With no slash at its end. */
const char *hf_client_url(const hf_client *client);

/* The encoded parameters "a=1&b=2" of the options that were given and are marked `is_parameter`. */
GString *hf_client_parameters(const hf_arguments *arguments);
/* Encodes and appends one more, unless `value` is NULL. */
void hf_parameters_add(GString *parameters, const char *name, const char *value);

/* Asks for `path`, such as "/api/v1/top", and gives the JSON object of a 200 answer. `parameters` may be NULL. Those
 * too long for a URL are POSTed as a form if the route takes one. The error is the server's own
 * sentence where it gave one.
 * HF_ERR_NOT_FOUND: 404. HF_ERR_MALFORMED: another 4xx. HF_ERR_FULL: 429 or 502 to 504, so try again later.
 * HF_ERR_IO: the server cannot be reached, or failed. HF_ERR_MISMATCH: what answered is not heapfleet's API. */
hf_status hf_client_get(json_t **out, hf_client *client, const char *path, const GString *parameters, hf_error *error);
/* The same for an answer that is a file, which replaces the contents of `out`. */
hf_status hf_client_get_file(GString *out, hf_client *client, const char *path, const GString *parameters,
                             hf_error *error);

/* Hands a 200 answer of any size to `sink` as it arrives, however long that takes. Fails as hf_client_get or `sink`
 * does. */
typedef hf_status (*hf_download_fn)(void *context, const void *data, size_t size_bytes, hf_error *error);
hf_status hf_client_download(hf_client *client, const char *path, hf_download_fn sink, void *context, hf_error *error);

/* Sends DELETE, and fails as hf_client_get does. */
hf_status hf_client_delete(json_t **out, hf_client *client, const char *path, const GString *parameters,
                           hf_error *error);

/* Sends a push, and fails as hf_client_get does. A busy server's Retry-After is obeyed, for half a minute in all. */
hf_status hf_client_push(hf_ack *out, hf_client *client, const hf_push *push, hf_error *error);
/* The same without waiting, for a caller that tries again at its own pace. */
hf_status hf_client_push_once(hf_ack *out, hf_client *client, const hf_push *push, hf_error *error);

/* POSTs `size_bytes` of `file`, and waits for the JSON answer however long the server takes. Fails as hf_client_get
 * does. */
hf_status hf_client_post_file(json_t **out, hf_client *client, const char *path, FILE *file, int64_t size_bytes,
                              hf_error *error);

/* Writes an answer to stdout, as --json shows it. */
void hf_print_json(const json_t *answer);
