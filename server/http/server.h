/* The whole server, on threads of its own: it opens the store, takes pushes and answers queries. Its threads block all
 * signals and its descriptors close on exec, so it can also run privately inside a client command. The program must
 * answer to HF_INDEXER_ARGUMENT; see naming/indexer.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "cluster/options.h"
#include "http/role.h"
#include "store/bounds.h"
#include "symbols/worker.h"

typedef struct {
    const char *data_directory;
    const char *listen;             /* "HOST:PORT" or "[IPv6]:PORT". Port 0 takes a free one. */
    bool allow_remote;              /* Without it or tokens, only a loopback address is taken. */
    const char *const *wrappers;    /* NULL, or patterns ending with NULL: more allocation wrappers for every query. */
    const char *const *debuginfod;  /* NULL, or URLs ending with NULL: where to ask for debug files. */
    hf_worker_limits symbol_limits; /* For reading one such file or upload. Zeros take the defaults. */
    int64_t query_time_ns;          /* For one query. Zero takes the default. */
    uint64_t query_memory_bytes;    /* Past it, heavy queries run one at a time. Zero takes the default. */
    hf_bounds bounds;               /* Zeros keep everything. */
    hf_cluster_options cluster;     /* Zeros for a server on its own. */

    /* By role, each NULL or a path. With any of them, every route needs its token. */
    const char *token_files[HF_TOKEN_ROLES];
    const char *certificate_file, *key_file; /* Both for TLS, or neither. */
    const char *const *allowed_hosts;        /* NULL, or names ending with NULL: those that a proxy or DNS gives it. */
    int64_t client_timeout_ns; /* For a request's headers, and for progress after them. Zero takes the default. */
} hf_server_options;

typedef struct hf_server hf_server;

/* Keeps no pointer into `options`. It takes as many connections as the limit on descriptors allows.
 * HF_ERR_MALFORMED: the address does not parse, or is remote and not allowed. HF_ERR_IO: it cannot be listened on.
 * Also fails as hf_store_open does, and for a bad token file or certificate. */
hf_status hf_server_start(hf_server **out, const hf_server_options *options, hf_error *error);

/* "http://127.0.0.1:7470", with the port that was taken. */
const char *hf_server_url(const hf_server *server);
bool hf_server_is_loopback(const hf_server *server);

/* Reads the token files and the certificate again, and says in a line for each how that went. What cannot be read
 * stays as it was. From any thread. */
void hf_server_reload(hf_server *server, void (*say)(const char *format, ...) __attribute__((format(printf, 1, 2))));

/* Stops listening, finishes and answers the work in hand, closes the store and frees the server. Takes NULL. */
void hf_server_stop(hf_server *server);
