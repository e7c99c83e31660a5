/* What a notification may do, and what is left to the C library, on glibc and on the library. */
#include <fcntl.h>
#include <pthread.h>

#include "posix/tests/support.h"

enum { ROUNDS = 50 };

TEST(notification, one_that_blocks_delays_no_other) {
    enum { BLOCKED = 48 };
    struct probe *probes[BLOCKED];
    const int64_t due = now(CLOCK_MONOTONIC) + A_WHILE;
    for (int i = 0; i < BLOCKED; i++) {
        probes[i] = probe_new(CLOCK_MONOTONIC, NULL);
        probes[i]->is_held = true;
        arm(probes[i]->timer, TIMER_ABSTIME, due, 0);
    }
    for (int i = 0; i < BLOCKED; i++) {
        AWAIT(probes[i]->started);
    }
    fire_each();
    CHECK_EQ(probes[0]->finished, 0);
}

static void rearm(struct probe *probe) {
    if (probe->started < ROUNDS) {
        arm(probe->timer, probe->started % 2 ? TIMER_ABSTIME : 0, 1000, 0);
    }
}

TEST(notification, it_can_rearm_its_timer) {
    FOR_EACH_CLOCK(clock) {
        struct probe *probe = probe_new(clock, rearm);
        arm(probe->timer, 0, 1, 0);
        AWAIT(probe->finished == ROUNDS);
    }
}

static void replace_self(struct probe *probe) {
    CHECK_OK(timer_delete(probe->timer));
    fire_one(probe->clock);
}

TEST(notification, it_can_delete_its_timer_and_create_another) {
    FOR_EACH_CLOCK(clock) {
        struct probe *probe = probe_new(clock, replace_self);
        arm(probe->timer, 0, 1, 0);
        AWAIT(probe->finished);
    }
}

TEST(notification, delete_does_not_wait_for_it) {
    struct probe *probe = probe_held(CLOCK_MONOTONIC, 0);
    arm(probe->timer, 0, HOUR, 0);
    CHECK_OK(timer_delete(probe->timer));
    fire_one(CLOCK_MONOTONIC);
    CHECK_EQ(probe->finished, 0);
    probe->is_held = false;
    AWAIT(probe->finished);
}

TEST(notification, an_expiry_during_it_survives_a_new_arming) {
    struct probe *probe = probe_held(CLOCK_REALTIME, 0);
    arm(probe->timer, TIMER_ABSTIME, 1, 0);
    AWAIT(ON_TICKPOOL || probe->started == 2);
    arm(probe->timer, TIMER_ABSTIME, now(CLOCK_REALTIME) + HOUR, 0);
    probe->is_held = false;
    AWAIT(probe->finished == 2);
    CHECK_BETWEEN(remaining(probe->timer), HOUR - PATIENCE, HOUR);
}

static void exit_thread(struct probe *probe) {
    (void)probe;
    pthread_exit(NULL);
}

static void cancel_thread(struct probe *probe) {
    (void)probe;
    CHECK_OK(pthread_cancel(pthread_self()));
}

TEST(notification, it_can_end_its_thread) {
    struct probe *exiting = probe_new(CLOCK_MONOTONIC, exit_thread);
    struct probe *cancelled = probe_new(CLOCK_MONOTONIC, cancel_thread);
    arm(exiting->timer, 0, MS, MS);
    arm(cancelled->timer, 0, MS, MS);
    AWAIT(exiting->started >= ROUNDS && cancelled->finished >= ROUNDS);
    fire_one(CLOCK_MONOTONIC);
}

static void unblock_signals(struct probe *probe) {
    sigset_t none, found;
    sigemptyset(&none);
    CHECK_OK(pthread_sigmask(SIG_SETMASK, &none, &found));
    CHECK(sigismember(&found, SIGINT) && sigismember(&found, SIGUSR1));
    rearm(probe);
}

TEST(notification, each_starts_with_signals_blocked) {
    struct probe *probe = probe_new(CLOCK_MONOTONIC, unblock_signals);
    arm(probe->timer, 0, 1, 0);
    AWAIT(probe->finished == ROUNDS);
}

TEST(notification, each_of_many_timers_gets_its_own) {
    enum { MANY = 1500 };
    struct probe *probes[MANY];
    for (int i = 0; i < MANY; i++) {
        probes[i] = probe_new(CLOCKS[i % 3], NULL);
        arm(probes[i]->timer, 0, 1 + i % 20 * MS, 0);
    }
    for (int i = 0; i < MANY; i++) {
        AWAIT(probes[i]->finished);
        CHECK_EQ(probes[i]->expiries, 1);
    }
}

static int next_descriptor(void) {
    const int descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    CHECK_OK(close(descriptor));
    return descriptor;
}

TEST(process, timers_take_no_descriptor_and_no_signal) {
    const int descriptor = next_descriptor();
    fire_each();
    CHECK_EQ(next_descriptor(), descriptor);
    struct sigaction action;
    CHECK_OK(sigaction(SIGURG, NULL, &action));
    CHECK(action.sa_handler == SIG_DFL);
    sigset_t blocked;
    CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    CHECK(!sigismember(&blocked, SIGUSR1));
}

static atomic_int events;

static void count_signal(int number) {
    (void)number;
    events++;
}

static void count_notification(union sigval value) {
    events += value.sival_int;
}

TEST(c_library, signal_and_silent_timers_work_and_start_no_thread) {
    const int threads = threads_named("");
    CHECK(signal(SIGALRM, count_signal) != SIG_ERR && signal(SIGUSR1, count_signal) != SIG_ERR);
    struct sigevent by_signal = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    struct sigevent silent = {.sigev_notify = SIGEV_NONE};
    struct sigevent *const kinds[] = {NULL, &by_signal, &silent};
    for (int i = 0; i < 3; i++) {
        timer_t timer;
        CHECK_OK(timer_create(CLOCK_MONOTONIC, kinds[i], &timer));
        arm(timer, 0, HOUR, 0);
        CHECK_BETWEEN(remaining(timer), HOUR - PATIENCE, HOUR);
        arm(timer, 0, MS, 0);
        AWAIT(remaining(timer) == 0 && events == (i == 0 ? 1 : 2));
        CHECK_EQ(timer_getoverrun(timer), 0);
        CHECK_OK(timer_delete(timer));
    }
    CHECK_EQ(threads_named(""), threads);
    CHECK_EQ(threads_named("posix-"), 0);
}

TEST(c_library, cpu_clocks_and_thread_attributes_work) {
    skip_glibc_if_sanitized(true);
    pthread_attr_t attributes;
    CHECK_OK(pthread_attr_init(&attributes));
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = count_notification,
                             .sigev_value.sival_int = 1};
    timer_t on_cpu, with_attributes;
    CHECK_OK(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &on_cpu));
    event.sigev_notify_attributes = &attributes;
    CHECK_OK(timer_create(CLOCK_MONOTONIC, &event, &with_attributes));
    arm(on_cpu, 0, MS, 0);
    arm(with_attributes, 0, MS, 0);
    for (const int64_t end = now(CLOCK_MONOTONIC) + PATIENCE; events < 2;) {
        CHECK(now(CLOCK_MONOTONIC) < end);
    }
    CHECK_EQ(threads_named("posix-"), 0);
    CHECK_OK(timer_delete(on_cpu));
    CHECK_OK(timer_delete(with_attributes));
}
