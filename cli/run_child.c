#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run.h"

hf_run_signals hf_run_block_signals(void) {
    static const int HANDLED[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
    hf_run_signals signals;
    sigemptyset(&signals.handled);
    for (size_t i = 0; i < G_N_ELEMENTS(HANDLED); i++) sigaddset(&signals.handled, HANDLED[i]);
    pthread_sigmask(SIG_BLOCK, &signals.handled, &signals.original);
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, the command's status would be thrown away. */
    return signals;
}

/* A container's first process inherits every orphan, and must reap those too. */
static bool reap(int *out_status, pid_t child) {
    int status;
    for (pid_t ended; (ended = waitpid(getpid() == 1 ? -1 : child, &status, WNOHANG)) > 0;) {
        if (ended != child) continue;
        *out_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        return true;
    }
    return false;
}

/* A terminal sends these to its whole foreground group, so the command has had them already. */
static bool is_from_terminal(const siginfo_t *info) { return info->si_code == SI_KERNEL && info->si_signo != SIGHUP; }

bool hf_run_child(int *out_status, char **argv, char **environment, const hf_run_signals *signals) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals->original);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child;
    const int failure = posix_spawnp(&child, argv[0], NULL, &attributes, argv, environment);
    posix_spawnattr_destroy(&attributes);
    if (failure) {
        hf_say("cannot run %s: %s", argv[0], g_strerror(failure));
        *out_status = failure == ENOENT ? HF_RUN_NOT_FOUND : HF_RUN_CANNOT_EXECUTE;
        return false;
    }
    while (!reap(out_status, child)) {
        siginfo_t info;
        const int received = sigwaitinfo(&signals->handled, &info);
        if (received > 0 && received != SIGCHLD && !is_from_terminal(&info)) kill(child, received);
    }
    return true;
}
