/* Built twice with different FRAME_BYTES: the same return address then has a different rule in each library. */
#include "frames.h"

__attribute__((visibility("default"))) void plugin_frame(callback *next, void *argument) {
    char buffer[FRAME_BYTES];
    next(argument);
    __asm__ volatile("" : : "r"(buffer) : "memory");
}
