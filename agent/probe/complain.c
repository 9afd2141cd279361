#include "probe/complain.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void hf_complain_once(const char *message, const char *consequence) {
    static atomic_flag has_complained = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_complained)) return;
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
