/* Loads, uses and unloads a library thousands of times, as a plugin's host or another language
 * does. It may be libtickpool.so, or a plugin that holds tickpool. Each round then provokes what
 * could be left behind: a thread-exit destructor and a fork handler. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tickpool.h"

/* More rounds than a process has keys for thread-exit destructors. */
enum { ROUNDS = 2000, ROUNDS_PER_FORK = 500 };

#define IN(library, function) ((__typeof__(&(function)))dlsym(library, #function))

static void post(void *semaphore, const tick_event *event) {
    (void)event;
    sem_post(semaphore);
}

/* Returns null on success. The thread exits only after the library is closed. */
static void *use_library(void *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return path;
    }
    tick_service *service;
    sem_t fired;
    const bool worked =
        sem_init(&fired, 0, 0) == 0 &&
        IN(library, tick_service_create)(&(tick_config){.workers = 1}, &service) == 0 &&
        IN(library, tick_after)(service, TICK_US(10), post, &fired, NULL) == 0 &&
        sem_wait(&fired) == 0 && IN(library, tick_service_destroy)(service) == 0;
    return worked && dlclose(library) == 0 ? NULL : path;
}

static bool can_fork(void) {
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread;
        void *failed;
        if (pthread_create(&thread, NULL, use_library, argv[1]) != 0 ||
            pthread_join(thread, &failed) != 0 || failed ||
            (round % ROUNDS_PER_FORK == 0 && !can_fork())) {
            fprintf(stderr, "round %d failed\n", round);
            return 1;
        }
    }
    return 0;
}
