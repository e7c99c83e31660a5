/* Measures POSIX timers with SIGEV_THREAD, on whichever library provides them.
 *
 * usage: bench spread|together TIMERS PERIOD_MS SECONDS
 * Prints microseconds of the process's CPU for each notification, the percentage of expiries that
 * got a notification of their own, and the most threads seen.
 *
 * usage: bench lateness|rearm
 * Prints the median lateness of a lone 1 ms timer in microseconds, or the nanoseconds of the
 * process's CPU that it takes to push an armed timer back. */
#include <err.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define MS INT64_C(1000000)
#define SECOND (1000 * MS)
#define WARM_UP (200 * MS)

enum { LATENESS_SAMPLES = 301, REARMS = 200000, THREAD_SAMPLES = 10 };

static _Atomic int64_t notifications;
static _Atomic int64_t notified_at;
static sem_t notified;

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec timespec_of(int64_t time) {
    return (struct timespec){time / SECOND, time % SECOND};
}

static void sleep_until(int64_t deadline) {
    const struct timespec time = timespec_of(deadline);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static timer_t create(void (*function)(union sigval value)) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = function};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) {
        err(EXIT_FAILURE, "timer_create");
    }
    return timer;
}

static void arm(timer_t timer, int flags, int64_t when, int64_t period) {
    const struct itimerspec value = {timespec_of(period), timespec_of(when)};
    if (timer_settime(timer, flags, &value, NULL) != 0) {
        err(EXIT_FAILURE, "timer_settime");
    }
}

/* A folder has two links, and one more for each folder in it. */
static int64_t thread_count(void) {
    struct stat tasks;
    if (stat("/proc/self/task", &tasks) != 0) {
        err(EXIT_FAILURE, "/proc/self/task");
    }
    return (int64_t)tasks.st_nlink - 2;
}

static void count(union sigval unused) {
    (void)unused;
    atomic_fetch_add_explicit(&notifications, 1, memory_order_relaxed);
}

static void measure_firing(bool is_spread, int64_t timers, int64_t period, int64_t duration) {
    const int64_t first = now(CLOCK_MONOTONIC) + WARM_UP / 2;
    for (int64_t i = 0; i < timers; i++) {
        arm(create(count), TIMER_ABSTIME, first + (is_spread ? period * i / timers : 0), period);
    }
    sleep_until(first + WARM_UP + period / 2);
    const int64_t began = now(CLOCK_MONOTONIC);
    const int64_t cpu_before = now(CLOCK_PROCESS_CPUTIME_ID);
    const int64_t count_before = notifications;
    int64_t most_threads = 0;
    for (int64_t sample = 1; sample <= THREAD_SAMPLES; sample++) {
        sleep_until(began + duration * sample / THREAD_SAMPLES);
        const int64_t threads = thread_count();
        most_threads = threads > most_threads ? threads : most_threads;
    }
    const double cpu = (double)(now(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
    const double fired = (double)(notifications - count_before);
    const double expiries =
        (double)(now(CLOCK_MONOTONIC) - began) / (double)period * (double)timers;
    printf("%.2f %.0f %ld\n", cpu / fired / 1000, 100 * fired / expiries, most_threads);
}

static void note_time(union sigval unused) {
    (void)unused;
    notified_at = now(CLOCK_MONOTONIC);
    sem_post(&notified);
}

static int compare(const void *left, const void *right) {
    const int64_t difference = *(const int64_t *)left - *(const int64_t *)right;
    return (difference > 0) - (difference < 0);
}

static void measure_lateness(void) {
    int64_t samples[LATENESS_SAMPLES];
    sem_init(&notified, 0, 0);
    timer_t timer = create(note_time);
    for (int i = 0; i < LATENESS_SAMPLES; i++) {
        const int64_t deadline = now(CLOCK_MONOTONIC) + MS;
        arm(timer, TIMER_ABSTIME, deadline, 0);
        sem_wait(&notified);
        samples[i] = notified_at - deadline;
    }
    qsort(samples, LATENESS_SAMPLES, sizeof samples[0], compare);
    const int64_t median = samples[LATENESS_SAMPLES / 2];
    printf("%.0f\n", (double)median / 1000);
}

static void measure_rearm(void) {
    timer_t timer = create(count);
    const int64_t before = now(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < REARMS; i++) {
        arm(timer, 0, 30 * SECOND, 0);
    }
    printf("%.0f\n", (double)(now(CLOCK_PROCESS_CPUTIME_ID) - before) / REARMS);
}

static int64_t positive(const char *text) {
    char *end;
    const int64_t number = strtol(text, &end, 10);
    if (*end != '\0' || number < 1 || number > 100000) {
        errx(EXIT_FAILURE, "not a number from 1 to 100000: %s", text);
    }
    return number;
}

int main(int argc, char **argv) {
    if (argc == 5 && (strcmp(argv[1], "spread") == 0 || strcmp(argv[1], "together") == 0)) {
        measure_firing(strcmp(argv[1], "spread") == 0, positive(argv[2]), positive(argv[3]) * MS,
                       positive(argv[4]) * SECOND);
    } else if (argc == 2 && strcmp(argv[1], "lateness") == 0) {
        measure_lateness();
    } else if (argc == 2 && strcmp(argv[1], "rearm") == 0) {
        measure_rearm();
    } else {
        errx(EXIT_FAILURE, "give spread|together TIMERS PERIOD_MS SECONDS, lateness, or rearm");
    }
    return EXIT_SUCCESS;
}
