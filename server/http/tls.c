#include "http/tls.h"

#include <errno.h>
#include <glib.h>
#include <gnutls/abstract.h>
#include <unistd.h>

struct hf_tls {
    char *certificate_path, *key_path;
    GMutex lock;
    gnutls_certificate_credentials_t *current; /* In a box that counts its references. */
};

hf_tls *hf_tls_new(const char *certificate_path, const char *key_path) {
    hf_tls *tls = g_new(hf_tls, 1);
    *tls = (hf_tls){g_strdup(certificate_path), .key_path = g_strdup(key_path)};
    g_mutex_init(&tls->lock);
    return tls;
}

static void clear_credentials(void *box) {
    gnutls_certificate_free_credentials(*(gnutls_certificate_credentials_t *)box);
}

void hf_tls_release(void *attached) {
    if (attached) g_atomic_rc_box_release_full(attached, clear_credentials);
}

void hf_tls_free(hf_tls *tls) {
    if (!tls) return;
    hf_tls_release(tls->current);
    g_mutex_clear(&tls->lock);
    g_free(tls->certificate_path);
    g_free(tls->key_path);
    g_free(tls);
}

hf_status hf_tls_load(hf_tls *tls, hf_error *error) {
    const char *const paths[] = {tls->certificate_path, tls->key_path};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (access(paths[i], R_OK) != 0)
            return hf_fail(error, HF_ERR_MALFORMED, "cannot read %s: %s", paths[i], g_strerror(errno));
    gnutls_certificate_credentials_t *fresh = g_atomic_rc_box_new0(gnutls_certificate_credentials_t);
    if (gnutls_certificate_allocate_credentials(fresh)) g_error("out of memory");
    const int result = gnutls_certificate_set_x509_key_file(*fresh, paths[0], paths[1], GNUTLS_X509_FMT_PEM);
    if (result < 0) {
        hf_tls_release(fresh);
        return hf_fail(error, HF_ERR_MALFORMED, "%s and %s must be a certificate and its unencrypted key, in PEM: %s",
                       paths[0], paths[1], gnutls_strerror(result));
    }
    g_mutex_lock(&tls->lock);
    void *before = tls->current;
    tls->current = fresh;
    g_mutex_unlock(&tls->lock);
    hf_tls_release(before);
    return HF_OK;
}

/* libmicrohttpd does not start without a certificate or a callback for one. hf_tls_attach overrides either. */
static int no_certificate(void) { return -1; }

const struct MHD_OptionItem *hf_tls_options(const hf_tls *tls) {
    static const struct MHD_OptionItem OPTIONS[] = {
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:%SERVER_PRECEDENCE"},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, no_certificate},
        {MHD_OPTION_END, 0, NULL}};
    return tls ? OPTIONS : &OPTIONS[G_N_ELEMENTS(OPTIONS) - 1];
}

void *hf_tls_attach(hf_tls *tls, struct MHD_Connection *connection) {
    g_mutex_lock(&tls->lock);
    gnutls_certificate_credentials_t *held = g_atomic_rc_box_acquire(tls->current);
    g_mutex_unlock(&tls->lock);
    gnutls_credentials_set(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session,
                           GNUTLS_CRD_CERTIFICATE, *held);
    return held;
}
