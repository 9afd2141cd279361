/* A small web service: GET /checkout?order=N answers with that order's receipt. It listens on a free loopback port,
 * prints its URL, and runs until SIGTERM or Ctrl-C.
 *
 * All that heapfleet needs is the link flag. The one call to hf_add_work lets it compare releases per request. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <heapfleet.h>
#include <microhttpd.h>

#include "shop.h"

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status, char *text) {
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type", "text/plain");
    const enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result handle_request(void *context, struct MHD_Connection *connection, const char *path,
                                      const char *method, const char *version, const char *upload, size_t *upload_bytes,
                                      void **seen) {
    (void)context, (void)method, (void)version, (void)upload;
    /* An answer to the first of a request's calls would close the connection. */
    if (!*seen || *upload_bytes) {
        *seen = connection;
        *upload_bytes = 0;
        return MHD_YES;
    }
    const char *order = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "order");
    if (strcmp(path, "/checkout") != 0 || !order)
        return send_text(connection, MHD_HTTP_NOT_FOUND, "Try /checkout?order=1\n");

    hf_add_work("request", 1);

    char *receipt = check_out((unsigned)strtoul(order, NULL, 10));
    const enum MHD_Result result = send_text(connection, MHD_HTTP_OK, receipt);
    free(receipt);
    return result;
}

int main(void) {
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);

    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Daemon *daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ERROR_LOG, 0, NULL, NULL,
                                                 handle_request, NULL, MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_END);
    if (!daemon) return 1;
    printf("http://127.0.0.1:%d\n", MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);

    int received;
    sigwait(&stop_signals, &received);
    MHD_stop_daemon(daemon);
    return 0;
}
