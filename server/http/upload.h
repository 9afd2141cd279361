/* Private to the http module: a body that goes to the disk as it arrives. The network thread never waits for the disk:
 * it suspends the connection while another thread writes each piece, which also slows the client to the disk's pace. */
#pragma once

#include "http/exchange.h"

void hf_upload_start_threads(hf_server *server);
/* After the network thread has ended. */
void hf_upload_stop_threads(hf_server *server);

/* The rest is for the network thread. This gives the exchange its upload, or else the refusal. */
hf_response hf_upload_begin(hf_exchange *exchange);
/* May suspend the connection. */
void hf_upload_take(hf_exchange *exchange, const char *data, size_t size_bytes);
/* Call it when the connection is resumed. It sets the response if the disk has refused a piece. */
void hf_upload_resumed(hf_exchange *exchange);
/* For a suspended exchange whose body is whole: runs its route, and finishes it. */
void hf_upload_answer(hf_exchange *exchange);
/* Deletes the file, unless the route has kept it. */
void hf_upload_end(hf_exchange *exchange);
