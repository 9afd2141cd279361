/* Preloaded into a server that has no option for its address, so that it listens on 127.0.0.1 alone. */
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With _GNU_SOURCE, glibc declares the address as a union of pointers. */
__attribute__((visibility("default"))) int bind(int fd, __CONST_SOCKADDR_ARG given, socklen_t size) {
    struct sockaddr_in four;
    struct sockaddr_in6 six;
    const void *address = given.__sockaddr__;
    if (given.__sockaddr__->sa_family == AF_INET) {
        four = *given.__sockaddr_in__;
        four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address = &four;
    } else if (given.__sockaddr__->sa_family == AF_INET6) {
        six = *given.__sockaddr_in6__;
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
        address = &six;
    }
    return (int)syscall(SYS_bind, fd, address, size);
}
