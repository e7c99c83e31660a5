/* The tests' operating system calls, on Linux, macOS and the BSDs. */
#include "tests/support/os.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/check.h"

struct os_thread {
    pthread_t handle;
    void (*run)(void *arg);
    void *arg;
};

#if defined(__linux__) && !defined(TICKPOOL_PORTABLE)
const bool os_has_descriptors = true;
#else
const bool os_has_descriptors = false;
#endif

#if defined(__FreeBSD__) || defined(__NetBSD__)
const bool os_has_boot_time = false;
#else
const bool os_has_boot_time = true;
#endif

tick_ns os_now(void) {
    struct timespec now;
    CHECK_OK(clock_gettime(CLOCK_MONOTONIC, &now));
    return TICK_S(now.tv_sec) + now.tv_nsec;
}

void os_sleep(tick_ns duration) {
    struct timespec left = {.tv_sec = duration / TICK_S(1), .tv_nsec = duration % TICK_S(1)};
    while (nanosleep(&left, &left) != 0) {
    }
}

static void *thread_main(void *arg) {
    const struct os_thread *thread = arg;
    thread->run(thread->arg);
    return NULL;
}

struct os_thread *os_thread_start(void (*run)(void *arg), void *arg) {
    struct os_thread *thread = malloc(sizeof *thread);
    CHECK(thread);
    *thread = (struct os_thread){.run = run, .arg = arg};
    CHECK_OK(pthread_create(&thread->handle, NULL, thread_main, thread));
    return thread;
}

void os_thread_join(struct os_thread *thread) {
    CHECK_OK(pthread_join(thread->handle, NULL));
    free(thread);
}

void os_thread_exit(void) {
    pthread_exit(NULL);
}

int os_fork(void) {
    const pid_t process = fork();
    CHECK(process >= 0);
    return process;
}

void os_fork_join(int process) {
    if (process == 0) {
        _exit(0);
    }
    int status = -1;
    CHECK_EQ(waitpid(process, &status, 0), process);
    CHECK_EQ(status, 0);
}

bool os_await_readable(int descriptor, int timeout_ms) {
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, timeout_ms) == 1;
}
