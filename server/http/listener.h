/* The listening socket. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

typedef struct {
    int fd;
    char *url; /* Release it with g_free. */
    bool is_loopback;
} hf_listener;

/* See hf_server_options and hf_server_start. */
hf_status hf_listener_open(hf_listener *out, const char *scheme, const char *address, bool allow_remote,
                           hf_error *error);
