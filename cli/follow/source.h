/* One followed path, read on a thread of its own, so that a slow server never holds up the writer of a pipe. */
#pragma once

#include "cli/follow/feed.h"

typedef struct hf_source hf_source;

/* `identity` and `path` must outlive it. HF_ERR_IO: the path cannot be read. */
hf_status hf_source_start(hf_source **out, const hf_identity *identity, const char *path, hf_error *error);
/* Reads a little more of what is there, and ends the thread. */
void hf_source_stop(hf_source *source);
/* Stops it first. */
void hf_source_free(hf_source *source);

/* It reads no more, because it was stopped or its pipe ended. */
bool hf_source_has_ended(hf_source *source);
/* Some of its input could not be read or kept, as it said on stderr. */
bool hf_source_has_failed(hf_source *source);
/* The oldest of its logs that has news, or NULL. It lasts until the next call. */
hf_feed *hf_source_peek_news(hf_source *source);
