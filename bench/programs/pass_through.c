/* The least that any interposer can cost: it forwards and does nothing else. */
#include <stddef.h>

void *__libc_malloc(size_t size_bytes);
void __libc_free(void *block);

__attribute__((visibility("default"))) void *malloc(size_t size_bytes) { return __libc_malloc(size_bytes); }

__attribute__((visibility("default"))) void free(void *block) { __libc_free(block); }
