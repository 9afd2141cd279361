/* A middle process starts the uplink and exits, so that the uplink is not the host's child. The middle one is cloned
 * with no exit signal, which hides it from SIGCHLD and from wait. Both borrow the host's memory while the calling
 * thread sleeps, so that a large host is not copied; for that reason they make only plain system calls. */
#include "probe/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/settings.h"

enum { STACK_BYTES = 32 << 10, MOST_DESCRIPTORS = 1 << 20 };

typedef struct {
    char spool[HF_SPOOL_PATH_BYTES]; /* A copy, since a middle process that stays finds the instance wiped. */
    char *stacks;
    bool middle_stays;
    volatile int failure;
} launch;

static void close_descriptors(void) {
    if (syscall(SYS_close_range, 0, ~0U, 0) == 0) return;
    struct rlimit limit = {.rlim_cur = MOST_DESCRIPTORS};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (rlim_t fd = 0; fd < limit.rlim_cur && fd < MOST_DESCRIPTORS; fd++) syscall(SYS_close, fd);
}

/* The calling thread may have pinned itself to a core that it wants to itself. A sandbox that forbids that is not
 * asked. */
static void unpin(void) {
    cpu_set_t cpus = {0};
    if (syscall(SYS_sched_getaffinity, 0, sizeof cpus, &cpus) > 0 && !CPU_EQUAL(&cpus, &hf_settings.uplink_cpus))
        syscall(SYS_sched_setaffinity, 0, sizeof cpus, &hf_settings.uplink_cpus);
}

static int run_leaf(void *argument) {
    launch *job = argument;
    /* No handler of the host's may run here, and nothing that it ignores should stay ignored. All zeros is SIG_DFL. */
    const unsigned long by_default[8] = {0};
    for (int number = 1; number < NSIG; number++) syscall(SYS_rt_sigaction, number, by_default, NULL, NSIG / 8);
    unpin();
    syscall(SYS_setsid);
    syscall(SYS_chdir, "/");
    syscall(SYS_umask, 077);
    close_descriptors();
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR) < 0) syscall(SYS_openat, AT_FDCWD, "/", O_PATH);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, by_default, NULL, NSIG / 8);
    const char *arguments[] = {hf_settings.uplink, "--spool", job->spool, "--auto", NULL};
    syscall(SYS_execve, hf_settings.uplink, arguments, hf_settings.uplink_environment);
    job->failure = errno;
    return 127;
}

static int run_middle(void *argument) {
    launch *job = argument;
    if (job->middle_stays) close_descriptors();
    const int leaf = clone(run_leaf, job->stacks + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, job);
    if (leaf < 0) job->failure = errno;
    /* Left unreaped, a leaf that failed would pass to a reaper, which may be the host. */
    if (leaf > 0 && (job->failure || job->middle_stays)) syscall(SYS_wait4, leaf, NULL, 0, NULL);
    return 0;
}

/* After unshare(CLONE_NEWPID), the next child is the new namespace's init, whose exit would end the namespace. */
static bool children_go_elsewhere(void) {
    struct stat status;
    if (stat("/proc/thread-self/ns/pid_for_children", &status) == 0) return status.st_ino != hf_pid_namespace();
    return lstat("/proc/thread-self/ns/pid_for_children", &status) == 0;
}

static void run(launch *job) {
    /* Every orphan goes to PID 1, so there the middle process stays as the uplink's parent, in a copy of the memory. */
    job->middle_stays = getpid() == 1;
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    if (is_subreaper) prctl(PR_SET_CHILD_SUBREAPER, 0);
    const int flags = job->middle_stays ? 0 : CLONE_VM | CLONE_VFORK;
    const int middle = clone(run_middle, job->stacks + 2 * STACK_BYTES, flags, job);
    if (middle < 0) job->failure = errno;
    if (middle > 0 && !job->middle_stays) syscall(SYS_wait4, middle, NULL, __WCLONE, NULL);
    if (is_subreaper) prctl(PR_SET_CHILD_SUBREAPER, 1);
}

hf_status hf_launch_uplink(const char *spool, hf_error *error) {
    if (children_go_elsewhere()) return hf_fail(error, HF_ERR_IO, "cannot start an uplink after unshare(CLONE_NEWPID)");
    launch job = {.stacks = hf_pages_new(2 * STACK_BYTES)};
    memcpy(job.spool, spool, strnlen(spool, sizeof job.spool - 1));
    if (job.stacks) {
        sigset_t all, host_mask;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &host_mask);
        run(&job);
        pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
        munmap(job.stacks, 2 * STACK_BYTES);
    } else {
        job.failure = ENOMEM;
    }
    if (!job.failure) return HF_OK;
    return hf_fail(error, HF_ERR_IO, "cannot start %.300s: %s", hf_settings.uplink, hf_errno_text(job.failure));
}
