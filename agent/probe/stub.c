/* What a host links against in place of the probe. It has the probe's soname and its hf_ functions, and is never run.
 * If the linker saw the probe's malloc and operator new, it would drop a later -ljemalloc or libstdc++ as unneeded. */
#include "heapfleet.h"

void hf_add_work(const char *unit, uint64_t count) { (void)unit, (void)count; }
