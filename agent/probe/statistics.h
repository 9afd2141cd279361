/* Reads the allocator's statistics into the ledger now and then, on a thread that has just recorded a sample. */
#pragma once

#include "probe/instance.h"

/* At start-up, once the probe is on. Until then nothing is read. */
void hf_statistics_start(void);

/* Call it without the lock, outside the allocator's call, once the age has reached `statistics_age_ns`. It keeps errno.
 *
 * `more_live_bytes` corrects the ledger's live bytes so that the sample at hand counts with its own size. The allocator
 * has that block in use, even if it is about to be freed; and it would weigh on every reading, being their cause. */
void hf_statistics_refresh(uint64_t age_ns, double more_live_bytes);
