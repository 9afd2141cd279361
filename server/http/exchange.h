/* Private to the http module: one request on its way to its answer.
 *
 * Only the network thread calls libmicrohttpd. It reads the request, suspends the connection and hands the exchange to
 * a worker or to the store's writer. That thread owns it until it calls hf_exchange_finish. */
#pragma once

#include <stdatomic.h>

#include "cluster/cluster.h"
#include "federation/federation.h"
#include "http/clients.h"
#include "http/janitor.h"
#include "http/keyring.h"
#include "http/linger.h"
#include "http/listener.h"
#include "http/monitor.h"
#include "http/pace.h"
#include "http/response.h"
#include "http/route.h"
#include "http/server.h"
#include "ingest/ingest.h"
#include "pyroscope/receiver.h"
#include "query/supplied.h"

#define HF_PUSH_PATH "/api/v1/push"

struct hf_server {
    hf_store *store;
    char *data_directory;
    atomic_bool is_backing_up;
    hf_bounds bounds;
    hf_janitor *janitor;
    hf_ingest *ingest;
    hf_cluster *cluster; /* NULL for a server on its own. */
    hf_intake intake;    /* The cluster's, or else the writer's. */
    hf_receiver *receiver;
    hf_federation *federation; /* NULL for a server on its own. */
    GStrv wrappers;
    hf_suppliers suppliers;
    hf_monitor monitor;
    hf_listener listener;
    hf_keyring *keyring; /* NULL without tokens. */
    hf_tls *tls;         /* NULL for plain HTTP. */
    char *token_files[HF_TOKEN_ROLES];
    GStrv allowed_hosts;
    bool allows_remote;
    GThreadPool *query_workers, *push_decoders, *profile_workers, *upload_writers, *upload_workers;
    hf_pacer pacer;
    GAsyncQueue *finished; /* Exchanges that wait to be resumed. */
    int wake_fd;
    atomic_bool stopping;
    GThread *network_thread;

    /* The network thread's own. */
    struct MHD_Daemon *daemon;
    hf_linger linger;
    hf_clients clients;
    size_t suspended_count, upload_count;
    size_t unsent_count;   /* Exchanges that were read in full, and whose answer has not left yet. */
    size_t buffered_bytes; /* Of all request bodies. */
};

typedef struct hf_file_upload hf_file_upload;

typedef struct hf_exchange {
    hf_server *server;
    struct MHD_Connection *connection;
    char *target; /* The path and the query, still encoded. */
    enum { HF_EXCHANGE_NEW, HF_EXCHANGE_REFUSED_EARLY, HF_EXCHANGE_READING, HF_EXCHANGE_READ } phase;
    const hf_route *route; /* NULL for a push. */
    bool is_push, is_post, is_signed_in, wants_html, is_from_go;
    char *peer, *content_type; /* These three only where the route takes profiles. */
    bool is_packed;
    GString *body;          /* NULL once it has been refused. */
    hf_file_upload *upload; /* In place of the body, for a route that takes a file. */
    hf_spool *file;         /* The upload's, once it is whole. */
    size_t max_body_bytes, received_bytes;
    int64_t deadline_ns; /* For the body to arrive. */
    int64_t began_ns;
    int client_fd;
    hf_pace *pace; /* While a query worker has it. */
    hf_response response;
} hf_exchange;

/* libmicrohttpd's callbacks, each with the server as its context. */
void *hf_exchange_begin(void *server, const char *target, struct MHD_Connection *connection);
enum MHD_Result hf_exchange_handle(void *server, struct MHD_Connection *connection, const char *path,
                                   const char *method, const char *version, const char *upload, size_t *upload_bytes,
                                   void **exchange);
void hf_exchange_end(void *server, struct MHD_Connection *connection, void **exchange,
                     enum MHD_RequestTerminationCode why);

/* From any thread: gives a suspended exchange back to the network thread, with its answer. */
void hf_exchange_finish(hf_exchange *exchange, hf_response response);
/* The same with no answer, to read more of its body. */
void hf_exchange_resume(hf_exchange *exchange);

/* On the network thread: the request's header, or "". */
const char *hf_exchange_header(const hf_exchange *exchange, const char *name);

/* The problem, marked so that `go tool pprof` shows it if that is who asks. */
hf_response hf_exchange_problem(const hf_exchange *exchange, hf_response problem);

/* Reads the tokens and the certificate into the server. Close them whether it fails or not. */
hf_status hf_secrets_open(hf_server *server, const hf_server_options *options, hf_error *error);
void hf_secrets_close(hf_server *server);

/* Runs the exchange's route. */
hf_response hf_dispatch(const hf_exchange *exchange);
/* Gives a query the server's names and limits. */
void hf_exchange_equip(const hf_exchange *exchange, hf_query *query);
/* Calls the route's `answer` with a query over the whole cluster, which it leaves in `request`. */
hf_status hf_answer_from_cluster(hf_reply *out, hf_request *request, const hf_exchange *exchange, hf_error *error);

/* On the network thread: keeps what hf_pyroscope_job needs of the connection and the headers. */
void hf_pyroscope_note_sender(hf_exchange *exchange, const char *content_type, bool is_packed);

/* The jobs of the thread pools. Each finishes its exchange, at once or later. */
void hf_query_job(void *exchange, void *server);
void hf_push_job(void *exchange, void *server);
void hf_pyroscope_job(void *exchange, void *server);
