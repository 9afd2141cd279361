// Prints, for each call of mark(), a label, the return address as the ELF file numbers it, and the source line.
#include <link.h>
#include <stdint.h>
#include <stdio.h>

#ifdef NEVER_INLINE
#define SMALL __attribute__((noinline))
#else
#define SMALL __attribute__((always_inline))
#endif
#define REAL __attribute__((noinline))
// The statement after the call keeps it from becoming a jump.
#define MARK(label) (mark(label, __LINE__), calls = calls + 1)

static volatile int calls;

REAL static void mark(const char *label, int line) {
    printf("%s %zx %d\n", label, (uintptr_t)__builtin_return_address(0) - _r_debug.r_map->l_addr, line);
}

namespace shop {
template <typename T> struct Cart {
    SMALL inline T add(T item, const char * /*note*/) {
        MARK("member");
        return item;
    }
};

namespace {
struct Shelf {
    SMALL inline Shelf() { MARK("constructor"); }
};
} // namespace

template <typename T> SMALL static inline T *pick(T *item) {
    MARK("static_template");
    return item;
}

SMALL static inline void restock(int count) {
    MARK("caller_of_member"), Cart<long>().add(count, "");
    calls = calls + 1;
}

REAL void checkout(int count) {
    restock(count);
    const Shelf shelf;
    unsigned long item = 0;
    pick(&item);
    [](int) SMALL { MARK("lambda"); }(count);
    MARK("plain");
}

extern "C" REAL void shop_exported() { MARK("extern_c"); }
} // namespace shop

int main(int argc, char ** /*argv*/) {
    shop::checkout(argc);
    shop::shop_exported();
    return 0;
}
