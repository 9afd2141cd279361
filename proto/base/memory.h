/* Allocation for modules that depend on libc alone. Like GLib, which the others use, it ends the process when memory
 * runs out, so it is never linked into the probe. */
#pragma once

#include <stddef.h>

/* Resizes `items`, which may be NULL, to `count` items. Release the result with free(). */
void *hf_resize(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
