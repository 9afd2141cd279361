// `entry_points SIZE COUNT` allocates COUNT blocks by each entry point, from a function of that name, and frees all but
// one by the matching call. It prints those names, and then the allocator in use.
#include "host.h"

#include <cstdint>
#include <dlfcn.h>
#include <malloc.h>
#include <new>

extern "C" {
__attribute__((weak)) void *mallocx(size_t, int);
__attribute__((weak)) void *rallocx(void *, size_t, int);
__attribute__((weak)) size_t xallocx(void *, size_t, size_t, int);
__attribute__((weak)) void dallocx(void *, int);
__attribute__((weak)) void sdallocx(void *, size_t, int);
}

namespace {

constexpr std::align_val_t ALIGNED{64};
using std::nothrow;

inline __attribute__((always_inline)) void *posix_block(size_t size) {
    void *block = nullptr;
    CHECK(posix_memalign(&block, 64, size) == 0);
    return block;
}

// Allocates the blocks that are then resized, under a name that the tests do not count.
__attribute__((noinline)) void *seed(void *(*allocate)(size_t), size_t size) { return allocate(size); }
void *seed_by_mallocx(size_t size) { return mallocx(size, 0); }

} // namespace

#define STANDARD(X)                                                                                                    \
    X(malloc, 8, malloc(size), free(block))                                                                            \
    X(calloc, 8, calloc(size / 8, 8), free(block))                                                                     \
    X(realloc_null, 8, realloc(nullptr, size), free(block))                                                            \
    X(realloc, 8, realloc(seed(malloc, size / 2), size), free(block))                                                  \
    X(reallocarray, 8, reallocarray(seed(malloc, 2 * size), size / 8, 8), free(block))                                 \
    X(aligned_alloc, 64, aligned_alloc(64, size), free(block))                                                         \
    X(memalign, 64, memalign(64, size), free(block))                                                                   \
    X(posix_memalign, 64, posix_block(size), free(block))                                                              \
    X(valloc, 4096, valloc(size), free(block))                                                                         \
    X(new, 8, operator new(size), operator delete(block))                                                              \
    X(new_sized, 8, operator new(size), operator delete(block, size))                                                  \
    X(new_nothrow, 8, operator new(size, nothrow), operator delete(block, nothrow))                                    \
    X(new_aligned, 64, operator new(size, ALIGNED), operator delete(block, ALIGNED))                                   \
    X(new_aligned_sized, 64, operator new(size, ALIGNED), operator delete(block, size, ALIGNED))                       \
    X(new_aligned_nothrow, 64, operator new(size, ALIGNED, nothrow), operator delete(block, ALIGNED, nothrow))         \
    X(array, 8, operator new[](size), operator delete[](block))                                                        \
    X(array_sized, 8, operator new[](size), operator delete[](block, size))                                            \
    X(array_nothrow, 8, operator new[](size, nothrow), operator delete[](block, nothrow))                              \
    X(array_aligned, 64, operator new[](size, ALIGNED), operator delete[](block, ALIGNED))                             \
    X(array_aligned_sized, 64, operator new[](size, ALIGNED), operator delete[](block, size, ALIGNED))                 \
    X(array_aligned_nothrow, 64, operator new[](size, ALIGNED, nothrow), operator delete[](block, ALIGNED, nothrow))

#define PAGES(X) X(pvalloc, 4096, pvalloc(size), free(block))

// The flags 6 ask for an alignment of 2^6.
#define EXTENDED(X)                                                                                                    \
    X(mallocx, 64, mallocx(size, 6), dallocx(block, 6))                                                                \
    X(mallocx_sized, 8, mallocx(size, 0), sdallocx(block, size, 0))                                                    \
    X(rallocx, 64, rallocx(seed(seed_by_mallocx, size / 2), size, 6), dallocx(block, 6))                               \
    X(xallocx, 8, ({                                                                                                   \
          void *grown = seed(seed_by_mallocx, size - 1);                                                               \
          CHECK(xallocx(grown, size, 0, 0) >= size);                                                                   \
          grown;                                                                                                       \
      }),                                                                                                              \
      free(block))

#define DEFINE(name, alignment, allocation, release)                                                                   \
    extern "C" __attribute__((noinline)) void by_##name(size_t size, long count) {                                     \
        for (long i = 0; i < count; i++) {                                                                             \
            void *block = allocation;                                                                                  \
            CHECK(block && (uintptr_t)block % (alignment) == 0);                                                       \
            if (i) (release);                                                                                          \
        }                                                                                                              \
        puts("by_" #name);                                                                                             \
    }
#define RUN(name, alignment, allocation, release) by_##name(size, count);

// NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks): one block of each is kept.
STANDARD(DEFINE)
PAGES(DEFINE)
EXTENDED(DEFINE)
// NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks)

static int handler_calls;

static void check_failure() {
    const volatile size_t too_large = SIZE_MAX / 2;
    std::set_new_handler([] {
        if (++handler_calls == 2) std::set_new_handler(nullptr);
    });
    try {
        operator delete(operator new(too_large));
        CHECK(false);
    } catch (const std::bad_alloc &) {
        CHECK(handler_calls == 2);
    }
    void *none = operator new[](too_large, nothrow);
    CHECK(!none);
}

// Each allocator has a call of its own that tells whether it made a block.
static const char *owner_of(void *block) {
    if (auto owns = (bool (*)(void *))dlsym(RTLD_DEFAULT, "mi_is_in_heap_region"))
        return owns(block) ? "mimalloc" : "?";
    if (auto owner = (int (*)(void *))dlsym(RTLD_DEFAULT, "MallocExtension_GetOwnership"))
        return owner(block) == 1 ? "tcmalloc" : "?";
    if (auto control = (int (*)(const char *, void *, size_t *, void *, size_t))dlsym(RTLD_DEFAULT, "mallctl")) {
        unsigned arena;
        size_t size = sizeof arena;
        return control("arenas.lookup", &arena, &size, &block, sizeof block) == 0 ? "jemalloc" : "?";
    }
    return "glibc";
}

int main(int, char **arguments) {
    const size_t size = strtoul(arguments[1], nullptr, 10);
    const long count = strtol(arguments[2], nullptr, 10);
    char *block = new char[100];
    const char *owner = owner_of(block);
    delete[] block;
    // Debian's mimalloc is built as C, and ends the process where it should throw. jemalloc has no pvalloc.
    if (*owner != 'm') check_failure();
    STANDARD(RUN)
    if (*owner != 'j') PAGES(RUN)
    if (mallocx) {
        EXTENDED(RUN)
    }
    puts(owner);
    return 0;
}
