/* Scenarios with children. */
#include "host.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

enum { NOBODY = 65534 };

SITE(in_parent)
SITE(in_child)
SITE(churned)

static pid_t fork_by(const char *way) {
    if (strcmp(way, "_Fork") == 0) return _Fork();
    return strcmp(way, "clone") == 0 ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
}

/* Each child frees three of its parent's eight blocks, one of them before it has a ledger. */
SCENARIO(children) {
    void *blocks[8];
    for (int i = 0; i < 8; i++) blocks[i] = in_parent(BIG);
    for (int i = 0; i < 2; i++) {
        const pid_t child = fork_by(args[0]);
        if (child == 0) {
            free(blocks[0]);
            keep(in_child(BIG));
            free(blocks[1]);
            free(realloc(blocks[2], 2 * BIG));
            for (size_t size = 1; size <= 2000; size++) free(churned(size));
            exit(0);
        }
        expect_success(child);
    }
    for (int i = 0; i < 8; i++) keep(blocks[i]);
}

static atomic_bool is_over;

static int allocate_under_loader_lock(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)size, (void)unused;
    free(churned(8000));
    return 0;
}

static void *fork_or_disturb(void *number) {
    if (!number) {
        for (int i = 0; i < 60; i++) {
            const pid_t child = fork();
            if (child == 0) {
                keep(in_child(BIG));
                for (int j = 0; j < 100; j++) free(churned(8000));
                _exit(0);
            }
            expect_success(child);
        }
        is_over = true;
    }
    while (!is_over) {
        if (number == (void *)1) dl_iterate_phdr(allocate_under_loader_lock, NULL);
        if (number == (void *)2) dlclose(dlopen(FIRST_PLUGIN, RTLD_NOW));
        free(churned(8000));
    }
    return NULL;
}

SCENARIO(fork_storm) { on_threads(4, fork_or_disturb); }

SCENARIO(spawns) {
    char *command[] = {"/bin/true", NULL};
    keep(in_parent(BIG));
    for (int i = 0; i < 30; i++) {
        pid_t child = 0;
        if (i % 3 == 0) child = fork();
        if (i % 3 == 1) child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        if (i % 3 == 2) CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
        if (child == 0) {
            execv(command[0], command);
            _exit(1);
        }
        expect_success(child);
    }
    keep(in_parent(BIG));
}

/* The worker allocates nothing until it has lost its way to the spool. */
SCENARIO(worker) {
    keep(in_parent(BIG));
    const pid_t child = fork();
    if (child == 0) {
        if (strcmp(args[0], "setuid") == 0) CHECK(setuid(NOBODY) == 0);
        if (strcmp(args[0], "setresuid") == 0) CHECK(setresuid(NOBODY, NOBODY, NOBODY) == 0);
        if (strcmp(args[0], "chroot") == 0) CHECK(chroot(args[1]) == 0);
        if (strcmp(args[0], "syscall") == 0) CHECK(syscall(SYS_setuid, NOBODY) == 0);
        keep(in_child(BIG));
        exit(0);
    }
    expect_success(child);
}

/* The daemon keeps stdout, so the test's read ends when it does. */
SCENARIO(daemon) {
    for (int i = 0; i < 5; i++) keep(in_parent(BIG));
    if (fork() != 0) exit(0);
    CHECK(setsid() > 0);
    if (fork() != 0) _exit(0);
    CHECK(chdir("/") == 0);
    keep(in_child(BIG));
}

/* Ten children change user and call exec. One more changes user and back, and leaves a child that allocates. */
SCENARIO(commands_as_nobody) {
    keep(in_parent(BIG));
    for (int i = 0; i <= 10; i++) {
        const pid_t child = fork();
        if (child == 0) {
            CHECK(seteuid(NOBODY) == 0);
            if (i < 10) CHECK(execle("/bin/true", "true", NULL, (char *[]){NULL}) == 0);
            CHECK(seteuid(0) == 0);
            const pid_t grandchild = fork();
            if (grandchild == 0)
                keep(in_child(BIG));
            else
                expect_success(grandchild);
            _exit(0);
        }
        expect_success(child);
    }
}
