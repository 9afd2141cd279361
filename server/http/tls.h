/* The server's certificate, which can be replaced while connections still use the one before. Thread safe. */
#pragma once

#include <microhttpd.h>

#include "base/status.h"

typedef struct hf_tls hf_tls;

/* It has no certificate until hf_tls_load succeeds. */
hf_tls *hf_tls_new(const char *certificate_path, const char *key_path);
void hf_tls_free(hf_tls *tls); /* Takes NULL. */

/* Reads both files. HF_ERR_MALFORMED: they cannot be read, or are no pair; the certificate before then stays. */
hf_status hf_tls_load(hf_tls *tls, hf_error *error);

/* For MHD_OPTION_ARRAY; empty for NULL. */
const struct MHD_OptionItem *hf_tls_options(const hf_tls *tls);

/* Gives a new connection the current certificate. Release the result once the connection has closed. */
void *hf_tls_attach(hf_tls *tls, struct MHD_Connection *connection);
void hf_tls_release(void *attached); /* Takes NULL. */
