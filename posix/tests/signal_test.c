/* Calls from signal handlers and from several threads, on glibc and on the library. */
#include <pthread.h>
#include <sched.h>

#include "posix/tests/support.h"

static struct probe *shared, *other;
static atomic_int handled;
static atomic_bool is_done, is_creating;

/* Each setting's delay is its interval, so a mixture of two shows. */
static void set_and_check(int64_t hours) {
    const struct itimerspec value = value_of(hours * HOUR, hours * HOUR);
    struct itimerspec seen[2];
    CHECK_OK(timer_settime(shared->timer, 0, &value, &seen[0]));
    CHECK_OK(timer_gettime(shared->timer, &seen[1]));
    CHECK_EQ(timer_getoverrun(shared->timer), 0);
    for (int i = 0; i < 2; i++) {
        const int64_t interval = time_of(seen[i].it_interval);
        CHECK_BETWEEN(time_of(seen[i].it_value), interval - PATIENCE, interval);
    }
}

/* It waits for a notification, which must not depend on the call that it interrupted. Creation and
 * deletion are exempt, since they hold locks that a notification needs, under glibc too. */
static void handle(int number) {
    (void)number;
    const int saved = errno, before = other->finished;
    set_and_check(3);
    if (!is_creating) {
        arm(other->timer, 0, 1, 0);
        AWAIT(other->finished > before);
    }
    handled++;
    errno = saved;
}

static void *interrupt(void *target) {
    while (!is_done) {
        const int before = handled;
        CHECK_OK(pthread_kill(*(pthread_t *)target, SIGUSR1));
        AWAIT(handled > before || is_done);
    }
    return NULL;
}

TEST(handler, it_can_interrupt_any_timer_call) {
    shared = probe_new(CLOCK_MONOTONIC, NULL);
    other = probe_new(CLOCK_MONOTONIC, NULL);
    CHECK_OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL));
    pthread_t self = pthread_self(), thread;
    CHECK_OK(pthread_create(&thread, NULL, interrupt, &self));
    for (int64_t i = 0; handled < 200; i++) {
        set_and_check(1 + i % 2);
        arm(other->timer, 0, HOUR - i, 0);
        if (i % 4 == 0) {
            is_creating = true;
            CHECK_OK(timer_delete(create(CLOCK_MONOTONIC, NULL, NULL)));
            is_creating = false;
        }
    }
    is_done = true;
    CHECK_OK(pthread_join(thread, NULL));
    CHECK_EQ(shared->started, 0);
}

static void *set_repeatedly(void *hours) {
    for (int i = 0; i < 20000; i++) {
        set_and_check((intptr_t)hours);
    }
    return NULL;
}

TEST(threads, settings_do_not_mix) {
    shared = probe_new(CLOCK_REALTIME, NULL);
    pthread_t threads[3];
    for (intptr_t i = 0; i < 3; i++) {
        CHECK_OK(pthread_create(&threads[i], NULL, set_repeatedly, (void *)(1 + i)));
    }
    for (int i = 0; i < 3; i++) {
        CHECK_OK(pthread_join(threads[i], NULL));
    }
    arm(shared->timer, 0, 1, 0);
    AWAIT(shared->finished == 1);
}

/* Each arming lands as the previous notification ends, and a lost one would stop the loop. */
static void *arm_after_each_notification(void *clock) {
    struct probe *probe = probe_new(*(const clockid_t *)clock, NULL);
    const int64_t began = now(CLOCK_MONOTONIC);
    for (int i = 0; now(CLOCK_MONOTONIC) < began + 10 * A_WHILE; i++) {
        arm(probe->timer, 0, HOUR, 0);
        arm(probe->timer, i % 3 ? 0 : TIMER_ABSTIME, 1, 0);
        while (probe->started <= i) {
            CHECK(now(CLOCK_MONOTONIC) < began + PATIENCE);
            sched_yield();
        }
        CHECK_EQ(probe->expiries, i + 1);
    }
    return NULL;
}

TEST(threads, no_arming_is_lost_or_notified_twice) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) {
        CHECK_OK(
            pthread_create(&threads[i], NULL, arm_after_each_notification, (void *)&CLOCKS[i]));
    }
    for (int i = 0; i < 3; i++) {
        CHECK_OK(pthread_join(threads[i], NULL));
    }
}
