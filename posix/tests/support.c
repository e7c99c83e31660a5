/* What the tests share. */
#include "posix/tests/support.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { MAX_PROBES = 4096 };

const clockid_t CLOCKS[3] = {CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME};

void skip_glibc_if_sanitized(bool is_on_glibc) {
    if (is_on_glibc && SANITIZED) {
        cr_skip_test("A sanitizer cannot follow glibc's notification threads.");
    }
}

void skip_fork_if_sanitized(void) {
    if (SANITIZED) {
        cr_skip_test("A sanitizer's own locks do not survive a fork among threads.");
    }
}

void check_between(int64_t actual, int64_t low, int64_t high, const char *text, const char *file,
                   int line) {
    if (actual < low || actual > high) {
        fprintf(stderr, "%s:%d: %s is %ld, not from %ld to %ld\n", file, line, text, actual, low,
                high);
        abort();
    }
}

int64_t time_of(struct timespec time) {
    return time.tv_sec * SECOND + time.tv_nsec;
}

struct itimerspec value_of(int64_t when, int64_t interval) {
    return (struct itimerspec){.it_value = {when / SECOND, when % SECOND},
                               .it_interval = {interval / SECOND, interval % SECOND}};
}

int64_t now(clockid_t clock) {
    struct timespec time;
    CHECK_OK(clock_gettime(clock, &time));
    return time_of(time);
}

void pause_for(int64_t duration) {
    struct timespec left = value_of(duration, 0).it_value;
    while (nanosleep(&left, &left) != 0) {
    }
}

int threads_named(const char *prefix) {
    glob_t names;
    int count = 0;
    CHECK_OK(glob("/proc/self/task/*/comm", 0, NULL, &names));
    for (size_t i = 0; i < names.gl_pathc; i++) {
        FILE *file = fopen(names.gl_pathv[i], "re");
        if (file != NULL) {
            char name[32];
            count += fgets(name, sizeof name, file) && strncmp(name, prefix, strlen(prefix)) == 0;
            fclose(file);
        }
    }
    globfree(&names);
    return count;
}

void child_join(pid_t child) {
    int status = -1;
    CHECK(child > 0);
    const int64_t end = now(CLOCK_MONOTONIC) + PATIENCE;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (now(CLOCK_MONOTONIC) > end) {
            kill(child, SIGKILL);
        }
        pause_for(MS);
    }
    CHECK_EQ(status, 0);
}

timer_t create(clockid_t clock, void (*function)(union sigval value), void *arg) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = function,
                             .sigev_value.sival_ptr = arg};
    timer_t timer;
    CHECK_OK(timer_create(clock, &event, &timer));
    return timer;
}

void arm(timer_t timer, int flags, int64_t when, int64_t interval) {
    const struct itimerspec value = value_of(when, interval);
    CHECK_OK(timer_settime(timer, flags, &value, NULL));
}

int64_t remaining(timer_t timer) {
    struct itimerspec value;
    CHECK_OK(timer_gettime(timer, &value));
    return time_of(value.it_value);
}

static void probe_notify(union sigval value) {
    struct probe *probe = value.sival_ptr;
    atomic_compare_exchange_strong(&probe->first_at, &(int64_t){0}, now(probe->clock));
    probe->expiries += 1 + (int64_t)timer_getoverrun(probe->timer);
    probe->started++;
    AWAIT(!probe->is_held);
    if (probe->action != NULL) {
        probe->action(probe);
    }
    probe->finished++;
}

struct probe *probe_new(clockid_t clock, void (*action)(struct probe *probe)) {
    static struct probe probes[MAX_PROBES];
    static atomic_int count;
    const int index = count++;
    CHECK(index < MAX_PROBES);
    struct probe *probe = &probes[index];
    probe->clock = clock;
    probe->action = action;
    probe->timer = create(clock, probe_notify, probe);
    return probe;
}

struct probe *probe_held(clockid_t clock, int64_t interval) {
    struct probe *probe = probe_new(clock, NULL);
    probe->is_held = true;
    arm(probe->timer, 0, 1, interval);
    AWAIT(probe->started);
    return probe;
}

void fire_one(clockid_t clock) {
    struct probe *probe = probe_new(clock, NULL);
    arm(probe->timer, 0, MS / 10, 0);
    AWAIT(probe->finished);
    CHECK_OK(timer_delete(probe->timer));
}

void fire_each(void) {
    FOR_EACH_CLOCK(clock) {
        fire_one(clock);
    }
}
