/* Built twice, with code at the same offsets but frames of different sizes. */
#include <stdlib.h>

__attribute__((visibility("default"))) void *plugin_allocate(size_t size) {
    volatile char frame[FRAME_BYTES];
    frame[0] = 0;
    return malloc(size + (size_t)frame[0]);
}
