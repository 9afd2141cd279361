/* How to reach a server: its URL, its certificate authority and the token, read alike by the uplink and the command. */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

#include "base/status.h"

/* The environment variable's value, or NULL if it is unset or empty. */
const char *hf_setting(const char *name);

typedef struct {
    char *url;       /* With a scheme, and no slash at its end. */
    char *shown_url; /* The same without a password, for messages. */
    bool is_loopback;
} hf_endpoint;

/* A URL without a scheme means http. HF_ERR_MALFORMED: it is not an http or https URL. */
hf_status hf_endpoint_init(hf_endpoint *out, const char *url, hf_error *error);
void hf_endpoint_fini(hf_endpoint *endpoint);

/* A handle for requests to the endpoint, which trusts HEAPFLEET_CA_FILE if that is set. It has no URL yet. */
CURL *hf_endpoint_handle_new(const hf_endpoint *endpoint);

/* Makes the handle send the token that HEAPFLEET_TOKEN or else HEAPFLEET_TOKEN_FILE holds now, if either is set.
 * Of several in the file, that is the first. Fails as hf_token_file_read does. */
hf_status hf_endpoint_authorize(CURL *handle, hf_error *error);

/* What to do about an answer that refuses access, or about a failure that TLS may explain: "; ..." or "". */
const char *hf_endpoint_access_advice(long code, const char *detail);
const char *hf_endpoint_tls_advice(const hf_endpoint *endpoint, CURLcode result);

/* The Retry-After of the handle's last answer if that was 429 or 503, up to five minutes; else zero. */
int64_t hf_endpoint_retry_after_s(CURL *handle);
