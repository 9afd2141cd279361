#include "http/listener.h"

#include <errno.h>
#include <glib.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

static hf_status resolve(struct addrinfo **out, const char *address, hf_error *error) {
    g_autofree char *url = g_strconcat("http://", address, NULL);
    g_autofree char *host = NULL;
    int port;
    if (strpbrk(address, "/@?#") || !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || port < 0)
        return hf_fail(error, HF_ERR_MALFORMED, "cannot listen on \"%s\": give HOST:PORT, such as 127.0.0.1:7470",
                       address);
    g_autofree char *service = g_strdup_printf("%d", port);
    /* Clients try 127.0.0.1 by default, whichever address the resolver lists first. */
    const struct addrinfo hints = {.ai_family = strcmp(host, "localhost") == 0 ? AF_INET : AF_UNSPEC,
                                   .ai_socktype = SOCK_STREAM,
                                   .ai_flags = AI_NUMERICSERV};
    const int failure = getaddrinfo(*host ? host : "0.0.0.0", service, &hints, out);
    if (failure) return hf_fail(error, HF_ERR_MALFORMED, "cannot listen on %s: %s", address, gai_strerror(failure));
    return HF_OK;
}

static bool is_loopback(const struct addrinfo *place) {
    const void *address = place->ai_addr;
    if (place->ai_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static char *url_of(int fd, const char *scheme) {
    struct sockaddr_storage bound;
    socklen_t size_bytes = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&bound, &size_bytes);
    getnameinfo((struct sockaddr *)&bound, size_bytes, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s", scheme, host, port);
}

static hf_status listen_on(hf_listener *out, const char *scheme, const struct addrinfo *place, const char *address,
                           hf_error *error) {
    const int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int on = 1;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        bind(fd, place->ai_addr, place->ai_addrlen) || listen(fd, SOMAXCONN)) {
        hf_error_set(error, "cannot listen on %s: %s", address, g_strerror(errno));
        if (fd >= 0) close(fd);
        return HF_ERR_IO;
    }
    *out = (hf_listener){fd, url_of(fd, scheme), is_loopback(place)};
    return HF_OK;
}

hf_status hf_listener_open(hf_listener *out, const char *scheme, const char *address, bool allow_remote,
                           hf_error *error) {
    struct addrinfo *place;
    hf_status status = resolve(&place, address, error);
    if (status) return status;
    if (allow_remote || is_loopback(place))
        status = listen_on(out, scheme, place, address, error);
    else
        status = hf_fail(error, HF_ERR_MALFORMED,
                         "%s is not a loopback address, and anyone who reaches it could read and write profiles; "
                         "give it tokens with --push-token-file, --read-token-file and --admin-token-file, "
                         "or add --allow-remote if the network is trusted",
                         address);
    freeaddrinfo(place);
    return status;
}
