#include "probe/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "probe/filter.h"
#include "probe/modules.h"

enum { ARENA_BYTES = 16 << 10, ARENA_ALIGNMENT = 16 };

/* Each block has its size before it, and is never reused. */
static _Alignas(ARENA_ALIGNMENT) char arena[ARENA_BYTES];
static size_t arena_used_bytes;

static _Atomic bool is_resolved;
static HF_THREAD_LOCAL volatile bool is_resolving;

bool hf_arena_holds(const void *block) { return (uintptr_t)block - (uintptr_t)arena < ARENA_BYTES; }

static void *arena_malloc(size_t size_bytes) {
    if (size_bytes > ARENA_BYTES || arena_used_bytes + size_bytes + 2 * ARENA_ALIGNMENT > ARENA_BYTES) {
        errno = ENOMEM;
        return NULL;
    }
    char *block = arena + arena_used_bytes + ARENA_ALIGNMENT;
    arena_used_bytes += (size_bytes / ARENA_ALIGNMENT + 2) * ARENA_ALIGNMENT;
    memcpy(block - sizeof size_bytes, &size_bytes, sizeof size_bytes);
    hf_filter_count((uintptr_t)block, 1);
    return block;
}

static void *arena_calloc(size_t count, size_t size_bytes) {
    size_t total_bytes;
    return arena_malloc(__builtin_mul_overflow(count, size_bytes, &total_bytes) ? SIZE_MAX : total_bytes);
}

void *hf_arena_move(void *block, size_t size_bytes) {
    void *moved = hf_next.malloc(size_bytes);
    if (!block || !moved) return moved;
    size_t old_bytes;
    memcpy(&old_bytes, (char *)block - sizeof old_bytes, sizeof old_bytes);
    return memcpy(moved, block, old_bytes < size_bytes ? old_bytes : size_bytes);
}

/* A thread's first allocation always leaves the fast path, which resolves; its first free does not. */
static void first_free(void *block) {
    if (block && hf_next_resolve()) hf_next.free(block);
}

hf_allocator hf_next = {.malloc = arena_malloc, .calloc = arena_calloc, .realloc = hf_arena_move, .free = first_free};

/* libc has all of these, so no lookup fails, and none spoils an error that the host has yet to read. */
bool hf_next_resolve(void) {
    if (is_resolved || is_resolving) return is_resolved;
    is_resolving = true;
    const int host_errno = errno;
    hf_allocator next = {.malloc = dlsym(RTLD_NEXT, "malloc"),
                         .calloc = dlsym(RTLD_NEXT, "calloc"),
                         .realloc = dlsym(RTLD_NEXT, "realloc"),
                         .free = dlsym(RTLD_NEXT, "free"),
                         .aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc"),
                         .memalign = dlsym(RTLD_NEXT, "memalign"),
                         .posix_memalign = dlsym(RTLD_NEXT, "posix_memalign"),
                         .valloc = dlsym(RTLD_NEXT, "valloc"),
                         .pvalloc = dlsym(RTLD_NEXT, "pvalloc"),
                         .usable_size = dlsym(RTLD_NEXT, "malloc_usable_size")};
    if (!hf_in_same_module(next.usable_size, next.malloc)) next.usable_size = NULL;
    hf_next = next;
    errno = host_errno;
    is_resolved = true;
    is_resolving = false;
    return true;
}

void hf_next_warm_up(void) {
    void *block = hf_next.malloc(1);
    if (block && hf_next.usable_size) hf_next.usable_size(block);
    hf_next.free(block);
}

const char *hf_next_name(void) {
    const char *path = hf_module_name_at(hf_next.malloc), *slash = path ? strrchr(path, '/') : NULL;
    const char *file = slash ? slash + 1 : path ? path : "";
    for (const char *const *name = (const char *[]){"jemalloc", "tcmalloc", "mimalloc", NULL}; *name; name++)
        if (strstr(file, *name)) return *name;
    return strncmp(file, "libc.so", 7) == 0 ? "glibc" : "";
}

void *hf_next_find(const char *name) {
    void *found = dlsym(RTLD_NEXT, name);
    /* The first call makes the message, and the second frees it. */
    if (!found && dlerror()) dlerror();
    return found;
}
