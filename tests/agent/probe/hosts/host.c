#include "host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>

void keep(void *block) { CHECK(block); }

void wait_for_test(void) {
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n';) continue;
}

void expect_success(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

void on_threads(int count, void *(*body)(void *)) {
    pthread_t threads[16];
    for (int i = 0; i < count; i++) CHECK(pthread_create(&threads[i], NULL, body, (void *)(intptr_t)i) == 0);
    for (int i = 0; i < count; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

int main(int count, char **arguments) {
    CHECK(count > 1 && !dlerror());
    char name[64];
    snprintf(name, sizeof name, "scenario_%s", arguments[1]);
    void (*scenario)(char **) = dlsym(RTLD_DEFAULT, name);
    CHECK(scenario);
    scenario(arguments + 2);
    return 0;
}
