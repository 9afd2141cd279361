/* The options of `serve` that say who may reach it. */
#pragma once

#include "cli/command.h"
#include "http/server.h"

extern const hf_option hf_serve_access_options[];

/* Fills in all but `allowed_hosts`, which it checks. Gives 0, or the exit status once it has said what is wrong. */
int hf_serve_read_access(hf_server_options *options, const hf_arguments *arguments);

/* Says what the options leave shut or open that one might not expect. */
void hf_serve_warn_of_access(const hf_server *server, const hf_server_options *options);
