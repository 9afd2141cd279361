/* Scenarios in which the host looks for traces of the agent, or shuts it in. */
#include "host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

SITE(held)

static void print_entry_count(const char *path) {
    DIR *directory = opendir(path);
    CHECK(directory);
    int count = 0;
    while (readdir(directory)) count++;
    closedir(directory);
    printf("%s: %d\n", path, count);
}

static void print_signal_state(void) {
    sigset_t blocked, pending;
    CHECK(sigprocmask(SIG_SETMASK, NULL, &blocked) == 0 && sigpending(&pending) == 0);
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction action;
        CHECK(sigaction(number, NULL, &action) == 0);
        printf("%d%d%d ", sigismember(&blocked, number), sigismember(&pending, number), action.sa_handler == SIG_DFL);
    }
}

/* Prints what it can see of its process, after the first sample and after closing every descriptor. */
SCENARIO(looks_around) {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    if (args[0]) CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    keep(held(64 * BIG));

    int is_subreaper;
    CHECK(prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper) == 0 && is_subreaper == (args[0] != NULL));
    CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    print_entry_count("/proc/self/fd");
    print_entry_count("/proc/self/task");
    print_signal_state();
    CHECK(close_range(3, ~0U, 0) == 0);
    keep(held(64 * BIG));
    /* This is refused to a process with a second thread, or with its memory shared. */
    CHECK(unshare(CLONE_VM | CLONE_THREAD | CLONE_SIGHAND) == 0);
}

/* Its first sample comes between unshare and the fork of the new namespace's init. */
SCENARIO(unshares) {
    CHECK(unshare(CLONE_NEWPID) == 0);
    keep(held(64 * BIG));
    const pid_t child = fork();
    if (child == 0) _exit(getpid() != 1);
    expect_success(child);
}

/* Runs a command that is killed if it starts a process. */
SCENARIO(sandbox) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    const struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    CHECK(execv(args[0], args) == 0);
}

/* As servers do to set their titles. */
SCENARIO(overwrites_environment) {
    for (char **variable = environ; *variable; variable++) memset(*variable, 'x', strlen(*variable));
    CHECK(chdir("/") == 0);
    keep(held(64 * BIG));
}

SCENARIO(locks_memory) {
    CHECK(mlockall(MCL_FUTURE) == 0);
    keep(held(64 * BIG));
}

/* Takes a core for itself before its first sample. */
SCENARIO(pinned) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    keep(held(64 * BIG));
    wait_for_test();
}

/* Its file takes the place of stderr before its first sample. */
SCENARIO(reuses_stderr) {
    CHECK(close(STDERR_FILENO) == 0 && creat(args[0], 0600) == STDERR_FILENO);
    keep(held(64 * BIG));
}
