/* The whole server, on threads of its own: it opens the store, takes pushes and answers queries. Its threads block all
 * signals and its descriptors close on exec, so it can also run privately inside a client command. The program must
 * answer to HF_INDEXER_ARGUMENT; see naming/indexer.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "symbols/worker.h"

typedef struct {
    const char *data_directory;
    const char *listen;             /* "HOST:PORT" or "[IPv6]:PORT". Port 0 takes a free one. */
    bool allow_remote;              /* Without it, only a loopback address is taken. */
    const char *const *wrappers;    /* NULL, or patterns ending with NULL: more allocation wrappers for every query. */
    const char *const *debuginfod;  /* NULL, or URLs ending with NULL: where to ask for debug files. */
    hf_worker_limits symbol_limits; /* For reading one such file or upload. Zeros take the defaults. */
    int64_t query_time_ns;          /* For one query. Zero takes the default. */
} hf_server_options;

typedef struct hf_server hf_server;

/* Keeps no pointer into `options`. It takes as many connections as the limit on descriptors allows.
 * HF_ERR_MALFORMED: the address does not parse, or is remote and not allowed. HF_ERR_IO: it cannot be listened on.
 * Also fails as hf_store_open does. */
hf_status hf_server_start(hf_server **out, const hf_server_options *options, hf_error *error);

/* "http://127.0.0.1:7470", with the port that was taken. */
const char *hf_server_url(const hf_server *server);

/* Stops listening, finishes and answers the work in hand, closes the store and frees the server. Takes NULL. */
void hf_server_stop(hf_server *server);
