/* Reads /proc, and forks. */
#include "tests/linux/proc.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/sync.h"

enum { PATH_SIZE = 64, STATUS_SIZE = 4096 };

/* What follows `field`, or null if the thread has gone. */
static const char *status_find(pid_t thread, const char *field, char status[STATUS_SIZE]) {
    char path[PATH_SIZE];
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/status", thread);
    FILE *file = fopen(path, "re");
    if (!file) {
        return NULL;
    }
    status[fread(status, 1, STATUS_SIZE - 1, file)] = '\0';
    (void)fclose(file);
    const char *found = strstr(status, field);
    return found ? found + strlen(field) : NULL;
}

int proc_threads(const char *prefix, pid_t ids[PROC_MOST_THREADS]) {
    glob_t tasks;
    int count = 0;
    CHECK_OK(glob("/proc/self/task/*", 0, NULL, &tasks));
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char status[STATUS_SIZE];
        const pid_t thread = (pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, NULL, 10);
        const char *name = status_find(thread, "Name:\t", status);
        if (name && strncmp(name, prefix, strlen(prefix)) == 0) {
            CHECK(count < PROC_MOST_THREADS);
            if (ids) {
                ids[count] = thread;
            }
            count++;
        }
    }
    globfree(&tasks);
    return count;
}

uint64_t proc_status(pid_t thread, const char *field, int base) {
    char status[STATUS_SIZE];
    const char *value = status_find(thread, field, status);
    CHECK(value);
    return strtoull(value, NULL, base);
}

int64_t proc_resident_bytes(void) {
    return (int64_t)proc_status(getpid(), "VmRSS:", 10) * 1024;
}

int proc_descriptors(void) {
    glob_t descriptors;
    CHECK_OK(glob("/proc/self/fd/*", 0, NULL, &descriptors));
    const int count = (int)descriptors.gl_pathc;
    globfree(&descriptors);
    return count;
}

int proc_next_descriptor(void) {
    const int number = open("/dev/null", O_RDONLY);
    CHECK_OK(close(number));
    return number;
}

pid_t child_fork(void) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        CHECK_OK(prctl(PR_SET_PDEATHSIG, SIGKILL));
    }
    return child;
}

pid_t child_start(void (*body)(void *arg), void *arg) {
    const pid_t child = child_fork();
    if (child == 0) {
        body(arg);
        _exit(0);
    }
    return child;
}

void child_join(pid_t child) {
    int status = 0;
    AWAIT(waitpid(child, &status, WNOHANG) == child);
    CHECK_EQ(status, 0);
}

void child_kill(pid_t child) {
    CHECK_OK(kill(child, SIGKILL));
    CHECK_EQ(waitpid(child, NULL, 0), child);
}
