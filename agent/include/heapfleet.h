/* heapfleet's optional calls. The agent needs none of them: linking it or preloading it is enough.
 *
 *     cc app.c $(pkg-config --cflags --libs heapfleet)
 *
 * Each may be called from any thread, keeps errno, and does nothing while the agent is off. */
#ifndef HEAPFLEET_H
#define HEAPFLEET_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Adds `count` to this process's work done, so that allocations can be read per unit: hf_add_work("request", 1). After
 * the first call for a unit it takes no lock and makes no system call.
 *
 * `unit` is 1 to 63 bytes of UTF-8, and is copied. A process can have 16 units. A call with any other unit, or NULL, is
 * counted as dropped. */
__attribute__((visibility("default"))) void hf_add_work(const char *unit, uint64_t count);

#ifdef __cplusplus
}
#endif

#endif
