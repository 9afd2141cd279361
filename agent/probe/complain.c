#include "probe/complain.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    bool is_noted;
    struct stat status; /* Zeros if it was closed. */
} first_stderr;

void hf_complain_note_stderr(void) {
    fstat(STDERR_FILENO, &first_stderr.status);
    first_stderr.is_noted = true;
}

static bool is_stderr_replaced(void) {
    struct stat now;
    return first_stderr.is_noted && (fstat(STDERR_FILENO, &now) != 0 || now.st_dev != first_stderr.status.st_dev ||
                                     now.st_ino != first_stderr.status.st_ino);
}

void hf_complain_once(const char *message, const char *consequence) {
    static atomic_flag has_complained = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_complained) || is_stderr_replaced()) return;
    static char line[704];
    snprintf(line, sizeof line - 1, "heapfleet: %s; %s", message, consequence);
    size_t length = 0;
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f) line[length] = '?';
    line[length++] = '\n';

    /* A closed pipe and a file at its size limit each raise a signal. The plain calls are points of cancellation. */
    sigset_t all, host_mask, pending, raised;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host_mask);
    sigpending(&pending);
    if (syscall(SYS_write, STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
        const int number = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigemptyset(&raised);
        sigaddset(&raised, number);
        if (!sigismember(&pending, number))
            syscall(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, NSIG / 8);
    }
    pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
}
