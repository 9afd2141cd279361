/* Scenarios with code that comes and goes, or is hard to unwind. */
#include "host.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

SITE(called_back)

static void *use_plugin(const char *path, int flags) {
    void *plugin = dlopen(path, RTLD_NOW | flags);
    CHECK(plugin);
    void *(*allocate)(size_t) = dlsym(plugin, "plugin_allocate");
    free(allocate(BIG));
    CHECK(dlclose(plugin) == 0);
    return allocate;
}

/* Two plugins take turns at one address, and are called from one place. */
SCENARIO(plugins) {
    int reuses = 0;
    void *previous = NULL;
    for (volatile int i = 0; i < 200; i++) {
        void *address = use_plugin(i % 2 ? SECOND_PLUGIN : FIRST_PLUGIN, 0);
        reuses += address == previous;
        previous = address;
    }
    CHECK(reuses > 100);
}

/* The plugin binds to libc's malloc, and the host frees its block through the probe. */
SCENARIO(deep_bind) {
    use_plugin(FIRST_PLUGIN, RTLD_DEEPBIND);
    keep(called_back(BIG));
}

/* The C++ runtime comes with the plugin, and is not in the global scope. */
SCENARIO(cxx_plugin) {
    CHECK(!dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD));
    void *plugin = dlopen(args[0], RTLD_NOW);
    CHECK(plugin);
    int (*run)(size_t) = dlsym(plugin, "plugin_run");
    CHECK(run(BIG));
    dlclose(plugin);
    puts(dlopen(args[0], RTLD_NOW | RTLD_NOLOAD) ? "kept" : "unloaded");
}

/* Each has a scope of its own, and is run again once all are loaded. */
SCENARIO(private_plugins) {
    for (int round = 0; round < 2; round++) {
        for (char **path = args; *path; path++) {
            void *plugin = dlopen(*path, RTLD_LAZY);
            CHECK(plugin);
            int (*run)(size_t) = dlsym(plugin, "plugin_run");
            CHECK(run(BIG));
        }
    }
}

static void allocate(void) { keep(called_back(BIG)); }

static void on_signal(int number) {
    (void)number;
    allocate();
}

SCENARIO(signal_stack) {
    static char stack[64 << 10];
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL) == 0);
    raise(SIGUSR1);
}

SCENARIO(fiber) {
    enum { STACK_BYTES = 32 << 10, GUARD_BYTES = 64 << 10 };
    char *pages = mmap(NULL, STACK_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    ucontext_t fiber, home;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = pages + GUARD_BYTES, .ss_size = STACK_BYTES};
    fiber.uc_link = &home;
    makecontext(&fiber, allocate, 0);
    CHECK(swapcontext(&home, &fiber) == 0);
}

static __attribute__((noinline)) void descend(int depth) {
    if (depth)
        descend(depth - 1);
    else
        allocate();
}

SCENARIO(recursion) { descend(50000); }

#if defined(__x86_64__)
/* Generated code, with unwind data registered as a JIT does. libgcc allocates under its own lock to search that. */
SCENARIO(jit) {
    static const uint8_t code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3}; /* push %rax; call *%rdi; pop %rax; ret */
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    static struct __attribute__((packed, aligned(8))) {
        uint32_t cie_bytes, cie_id;
        uint8_t cie[16];
        uint32_t fde_bytes, cie_offset;
        uint64_t start, size;
        uint32_t end;
    } frames = {20, 0, {1, 0, 1, 0x78, 16, 0x0c, 7, 16, 0x90, 1}, 20, 28, 0, sizeof code, 0};
    frames.start = (uintptr_t)page;
    void *libgcc = dlopen("libgcc_s.so.1", RTLD_NOW);
    void (*register_frame)(void *) = dlsym(libgcc, "__register_frame");
    void *(*find_fde)(void *, void *) = dlsym(libgcc, "_Unwind_Find_FDE"), *bases[3];
    register_frame(&frames);
    CHECK(find_fde((char *)page + 1, bases));
    ((void (*)(void (*)(void)))page)(allocate);
}

/* Its unwind data puts the caller's frame a gigabyte above the stack. */
void call_with_wrong_unwind_data(void (*function)(void));
__asm__(".text\n"
        "call_with_wrong_unwind_data:\n"
        ".cfi_startproc\n"
        "push %rax\n"
        ".cfi_def_cfa_offset 0x40000000\n"
        "call *%rdi\n"
        "pop %rax\n"
        "ret\n"
        ".cfi_endproc\n");

SCENARIO(wrong_unwind_data) { call_with_wrong_unwind_data(allocate); }
#endif
