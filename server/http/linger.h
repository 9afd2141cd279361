/* Sockets whose request was refused before its body was read. Closing one at once would reset the connection, and a
 * client that sends the whole body before it reads would never see why. So they are drained for a short while. */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

enum { HF_MAX_LINGERING = 32, HF_LINGER_MS = 5000 };

/* All zeros is empty. */
typedef struct {
    struct pollfd sockets[HF_MAX_LINGERING];
    int64_t deadlines_ns[HF_MAX_LINGERING];
    size_t count;
} hf_linger;

/* Keeps the connection open through a duplicate of `fd`, unless there is no room. */
void hf_linger_add(hf_linger *linger, int fd);
/* Discards some of what has arrived, without blocking, and closes the sockets that have ended or run out of time. */
void hf_linger_drain(hf_linger *linger);
void hf_linger_fini(hf_linger *linger);
