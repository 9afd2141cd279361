#include "unwind/x86_64/trail.h"

/* A trail takes 20 KiB, of which a stack of ordinary depth touches two or three pages. */
enum { TRAIL_COUNT = 64 };

static hf_trail trails[TRAIL_COUNT];
static atomic_uint next_trail;

_Thread_local hf_trail *hf_last_trail __attribute__((tls_model("initial-exec")));
/* Not 0, so that a trail is set up when it is first taken. */
_Atomic uint64_t hf_trail_generation = 1;

/* In a forked child, the trails that other threads held stay taken, and are passed over like any in use. */
hf_trail *hf_trail_take_another(void) {
    const unsigned first = atomic_fetch_add_explicit(&next_trail, 1, memory_order_relaxed);
    for (unsigned i = 0; i < TRAIL_COUNT; i++) {
        hf_trail *trail = &trails[(first + i) % TRAIL_COUNT];
        if (hf_trail_try_take(trail)) return hf_last_trail = trail;
    }
    return NULL;
}
