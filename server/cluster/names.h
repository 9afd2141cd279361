/* Gives every server the tables of names, and the supplements, that any has made of a debug file. Thread safe. */
#pragma once

#include "cluster/feed.h"
#include "ingest/ingest.h"
#include "naming/library.h"

typedef struct hf_names_log hf_names_log;

/* HF_ERR_IO. */
hf_status hf_names_log_load(hf_position *out, hf_view *view, hf_error *error);

/* The library logs what it makes from now on, for as long as the streams are open. */
hf_names_log *hf_names_log_start(hf_streams *streams, hf_position after, hf_ingest *ingest, hf_library *library);
/* The streams must be stopping. */
void hf_names_log_stop(hf_names_log *log);

/* Waits, at most that long, until the library has what this server has heard of. */
void hf_names_log_catch_up(hf_names_log *log, int64_t timeout_ms);
