/* Steps of the clocks and a lack of memory, which this program fakes for the libraries that it
 * loads. The kernel sees neither, so these cases cannot run on glibc. */
#include <sys/syscall.h>

#include "posix/tests/support.h"

#define INTERPOSED __attribute__((visibility("default")))

static _Atomic int64_t offsets[CLOCK_BOOTTIME + 1];

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
INTERPOSED int clock_gettime(clockid_t clock, struct timespec *time) {
    const int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME) {
        *time = value_of(time_of(*time) + offsets[clock], 0).it_value;
    }
    return result;
}

TEST(steps, only_an_absolute_timer_follows_a_step_forward) {
    struct probe *relative = probe_new(CLOCK_REALTIME, NULL);
    struct probe *absolute = probe_new(CLOCK_REALTIME, NULL);
    arm(relative->timer, 0, HOUR, 0);
    arm(absolute->timer, TIMER_ABSTIME, now(CLOCK_REALTIME) + HOUR, HOUR);
    pause_for(A_WHILE);
    offsets[CLOCK_REALTIME] = 3 * HOUR;
    AWAIT(absolute->finished);
    CHECK_EQ(absolute->expiries, 3);
    CHECK_BETWEEN(remaining(relative->timer), HOUR - PATIENCE, HOUR);
    CHECK_EQ(relative->started, 0);
    offsets[CLOCK_REALTIME] = 0;
}

TEST(steps, only_an_absolute_timer_follows_a_step_back) {
    for (bool was_in_time = false; !was_in_time; offsets[CLOCK_REALTIME] = 0) {
        struct probe *relative = probe_new(CLOCK_REALTIME, NULL);
        struct probe *absolute = probe_new(CLOCK_REALTIME, NULL);
        const int64_t due = now(CLOCK_REALTIME) + A_WHILE;
        arm(relative->timer, 0, 2 * A_WHILE, 0);
        arm(absolute->timer, TIMER_ABSTIME, due, 0);
        pause_for(MS);
        offsets[CLOCK_REALTIME] = -HOUR;
        was_in_time = now(CLOCK_REALTIME) + HOUR < due;
        AWAIT(relative->finished);
        if (was_in_time) {
            CHECK_EQ(absolute->started, 0);
            CHECK_BETWEEN(remaining(absolute->timer), HOUR - PATIENCE, HOUR);
        }
    }
}

TEST(steps, only_a_boot_time_timer_counts_a_suspend) {
    struct probe *monotonic = probe_new(CLOCK_MONOTONIC, NULL);
    struct probe *boot_time = probe_new(CLOCK_BOOTTIME, NULL);
    arm(monotonic->timer, 0, HOUR, 0);
    arm(boot_time->timer, 0, HOUR, 0);
    pause_for(A_WHILE);
    offsets[CLOCK_BOOTTIME] = HOUR;
    AWAIT(boot_time->finished);
    CHECK_EQ(monotonic->started, 0);
}

/* A sanitizer has an allocator of its own. */
#if !SANITIZED
static atomic_bool is_out_of_memory;

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

INTERPOSED void *malloc(size_t size) {
    return is_out_of_memory ? NULL : __libc_malloc(size);
}

INTERPOSED void *calloc(size_t count, size_t size) {
    return is_out_of_memory ? NULL : __libc_calloc(count, size);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

TEST(memory, a_lack_refuses_new_timers_and_loses_no_notification) {
    fire_one(CLOCK_MONOTONIC);
    struct probe *probe = probe_new(CLOCK_MONOTONIC, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD};
    timer_t timer;
    is_out_of_memory = true;
    while (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) {
    }
    CHECK_EQ(errno, ENOMEM);
    arm(probe->timer, 0, MS, MS);
    AWAIT(probe->finished >= 3);
    is_out_of_memory = false;
    fire_one(CLOCK_MONOTONIC);
}
#endif
