/* stopwatch [NAME=VALUE...] PROGRAM [ARGUMENT...]: runs the program with those variables added, then prints its wall
 * time in seconds and its peak resident KiB on stderr. A child's peak includes that of the process it was forked from,
 * so a large parent cannot measure it. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    (void)argc;
    for (argv++; *argv && strchr(*argv, '='); argv++) putenv(*argv);
    pid_t child;
    int status;
    struct rusage usage;
    const double start_s = now_s();
    if (!*argv || posix_spawn(&child, *argv, NULL, NULL, argv, environ) != 0 || wait4(child, &status, 0, &usage) < 0) {
        fputs("stopwatch: cannot run the program\n", stderr);
        return 2;
    }
    fprintf(stderr, "%.6f %ld\n", now_s() - start_s, usage.ru_maxrss);
    return status != 0;
}
