#include "http/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

enum { DISCARD_BYTES = 64 << 10 };

void hf_linger_add(hf_linger *linger, int fd) {
    const int copy = linger->count < HF_MAX_LINGERING ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0) return;
    linger->sockets[linger->count] = (struct pollfd){.fd = copy, .events = POLLIN};
    linger->deadlines_ns[linger->count++] = hf_clock_mono_ns() + HF_LINGER_MS * HF_NS_PER_MS;
}

static bool is_still_open(int fd) {
    char discarded[DISCARD_BYTES];
    const ssize_t got = recv(fd, discarded, sizeof discarded, MSG_DONTWAIT);
    return got > 0 || (got < 0 && errno == EAGAIN);
}

void hf_linger_drain(hf_linger *linger) {
    for (size_t i = linger->count; i-- > 0;) {
        if (is_still_open(linger->sockets[i].fd) && hf_clock_mono_ns() < linger->deadlines_ns[i]) continue;
        close(linger->sockets[i].fd);
        linger->sockets[i] = linger->sockets[--linger->count];
        linger->deadlines_ns[i] = linger->deadlines_ns[linger->count];
    }
}

void hf_linger_fini(hf_linger *linger) {
    while (linger->count) close(linger->sockets[--linger->count].fd);
}
