/* Keeping a store within its writer's bounds. A pass visits each service and then trims the log, in transactions that
 * are kept short so that pushes wait little. It keeps no progress of its own: after a restart it starts again. */
#pragma once

#include "store/horizons.h"
#include "store/writer.h"

/* Told, once it is committed, that a level now goes up to `due_ms`, ahead of its time. `service` is NULL for all. */
typedef void (*hf_squeeze_fn)(void *context, const char *service, hf_level level, int64_t due_ms, hf_drop_cause cause);

typedef struct hf_retention hf_retention;

/* For the writer's thread. `tell` may be NULL. */
hf_retention *hf_retention_new(hf_writer *writer, hf_squeeze_fn tell, void *context);
void hf_retention_free(hf_retention *retention);

/* Does some of a pass, starting one if none is under way, in a transaction of its own. `out_more` says whether to go on
 * without a pause. After a failure, the next call starts a new pass. */
hf_status hf_retention_step(bool *out_more, hf_retention *retention, int64_t now_ms, hf_error *error);
