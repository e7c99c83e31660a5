/* What the library promises and glibc does not: no overlap, safe ids, safe forks and limits. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "posix/tests/support.h"

/* These are the figures in the README. */
enum { MAX_THREADS = 1024, MAX_TIMERS = 1048576 };

static void ignore(union sigval unused) {
    (void)unused;
}

static void hold_again(struct probe *probe) {
    probe->is_held = true;
}

TEST(overlap, expiries_during_a_notification_are_overruns) {
    FOR_EACH_CLOCK(clock) {
        struct probe *probe = probe_new(clock, hold_again);
        probe->is_held = true;
        const int64_t first = now(clock);
        arm(probe->timer, TIMER_ABSTIME, first, MS);
        AWAIT(probe->started);
        pause_for(A_WHILE);
        CHECK_EQ(probe->started, 1);
        CHECK_BETWEEN(remaining(probe->timer), 1, MS);

        const int64_t released = now(clock);
        probe->is_held = false;
        AWAIT(probe->started == 2);
        CHECK_BETWEEN(probe->expiries, 1 + (released - first) / MS, 1 + (now(clock) - first) / MS);
    }
}

static void check_alone(struct probe *probe) {
    pause_for(MS / 20);
    CHECK_EQ(probe->started, probe->finished + 1);
}

TEST(overlap, there_is_none_between_relative_and_absolute_settings) {
    struct probe *probe = probe_new(CLOCK_REALTIME, check_alone);
    for (int i = 0; probe->finished < 300; i++) {
        arm(probe->timer, i % 2 ? TIMER_ABSTIME : 0, 1, 0);
        pause_for(i % 7 * MS / 100);
    }
}

TEST(overlap, disarming_or_deleting_drops_what_waits_for_a_notification) {
    struct probe *disarmed = probe_held(CLOCK_MONOTONIC, MS);
    struct probe *deleted = probe_held(CLOCK_MONOTONIC, MS);
    pause_for(5 * MS);
    arm(disarmed->timer, 0, 0, 0);
    CHECK_OK(timer_delete(deleted->timer));
    disarmed->is_held = deleted->is_held = false;
    AWAIT(disarmed->finished && deleted->finished);
    pause_for(A_WHILE);
    CHECK_EQ(disarmed->started + deleted->started, 2);
}

static void check_is_unknown(timer_t timer) {
    struct itimerspec value = value_of(1, 0);
    CHECK_FAILS(timer_settime(timer, 0, &value, NULL), EINVAL);
    CHECK_FAILS(timer_gettime(timer, &value), EINVAL);
    CHECK_FAILS(timer_getoverrun(timer), EINVAL);
    CHECK_FAILS(timer_delete(timer), EINVAL);
}

TEST(ids, a_deleted_one_names_no_later_timer) {
    timer_t deleted = create(CLOCK_MONOTONIC, ignore, NULL);
    arm(deleted, 0, HOUR, 0);
    CHECK_OK(timer_delete(deleted));
    check_is_unknown(deleted);
    timer_t next = create(CLOCK_MONOTONIC, ignore, NULL);
    check_is_unknown(deleted);
    CHECK_EQ(remaining(next), 0);
}

static _Atomic(timer_t) latest;
static atomic_bool is_done;

static void *arm_the_latest(void *unused) {
    const struct itimerspec value = value_of(1, 1000);
    while (!is_done) {
        CHECK(timer_settime(latest, 0, &value, NULL) == 0 || errno == EINVAL);
    }
    return unused;
}

TEST(ids, a_call_that_races_with_delete_touches_no_other_timer) {
    latest = create(CLOCK_REALTIME, ignore, NULL);
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, arm_the_latest, NULL));
    for (const int64_t end = now(CLOCK_MONOTONIC) + 10 * A_WHILE; now(CLOCK_MONOTONIC) < end;) {
        CHECK_OK(timer_delete(latest));
        timer_t next = create(CLOCK_REALTIME, ignore, NULL);
        CHECK_EQ(remaining(next), 0);
        latest = next;
    }
    is_done = true;
    CHECK_OK(pthread_join(thread, NULL));
}

static void *churn(void *unused) {
    while (!is_done) {
        timer_t timer = create(CLOCK_REALTIME, ignore, NULL);
        arm(timer, 0, 1, 0);
        CHECK_OK(timer_delete(timer));
    }
    return unused;
}

TEST(forking, children_of_a_busy_parent_create_their_own_timers) {
    skip_fork_if_sanitized();
    timer_t inherited = create(CLOCK_BOOTTIME, ignore, NULL);
    arm(inherited, 0, 1, MS / 10);
    pthread_t thread;
    CHECK_OK(pthread_create(&thread, NULL, churn, NULL));
    for (int i = 0; i < 30; i++) {
        const pid_t child = fork();
        if (child == 0) {
            create(CLOCK_BOOTTIME, ignore, NULL);
            check_is_unknown(inherited);
            fire_each();
            _exit(0);
        }
        child_join(child);
    }
    is_done = true;
    CHECK_OK(pthread_join(thread, NULL));
}

static struct probe *childs_probe;

static void create_in_child(void) {
    childs_probe = probe_new(CLOCK_MONOTONIC, NULL);
}

TEST(forking, a_fork_handler_can_create_a_timer) {
    skip_fork_if_sanitized();
    CHECK_OK(pthread_atfork(NULL, NULL, create_in_child));
    fire_one(CLOCK_MONOTONIC);
    const pid_t child = fork();
    if (child == 0) {
        arm(childs_probe->timer, 0, MS, 0);
        AWAIT(childs_probe->finished);
        _exit(0);
    }
    child_join(child);
}

static sem_t gate;
static atomic_int arrived;

static void wait_at_gate(union sigval unused) {
    (void)unused;
    arrived++;
    CHECK_OK(sem_wait(&gate));
}

TEST(limits, the_pool_grows_to_its_limit_and_shrinks_to_one_thread) {
    enum { EXTRA = 5 };
    CHECK_OK(sem_init(&gate, 0, 0));
    for (int i = 0; i < MAX_THREADS + EXTRA; i++) {
        arm(create(CLOCK_MONOTONIC, wait_at_gate, NULL), 0, 1, 0);
    }
    AWAIT(arrived >= MAX_THREADS);
    pause_for(A_WHILE);
    CHECK_EQ(arrived, MAX_THREADS);
    CHECK_EQ(threads_named("posix-notify"), MAX_THREADS);
    for (int i = 0; i < MAX_THREADS + EXTRA; i++) {
        CHECK_OK(sem_post(&gate));
    }
    AWAIT(arrived == MAX_THREADS + EXTRA);
    AWAIT((pause_for(10 * A_WHILE), threads_named("posix-notify") <= 1));
    pause_for(A_WHILE);
    CHECK_EQ(threads_named("posix-notify"), 1);
    probe_held(CLOCK_MONOTONIC, 0);
    fire_one(CLOCK_MONOTONIC);
}

static void exit_thread(union sigval unused) {
    (void)unused;
    arrived++;
    pthread_exit(NULL);
}

TEST(limits, a_thread_that_exits_gives_up_its_place) {
    arm(create(CLOCK_MONOTONIC, exit_thread, NULL), 0, 1, 1);
    AWAIT(arrived > MAX_THREADS);
}

TEST(limits, a_timer_past_the_limit_is_refused_until_one_is_deleted) {
    if (SANITIZED) {
        cr_skip_test("A million timers take too long.");
    }
    timer_t last, refused;
    for (int i = 0; i < MAX_TIMERS; i++) {
        last = create(CLOCK_MONOTONIC, ignore, NULL);
    }
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = ignore};
    CHECK_FAILS(timer_create(CLOCK_MONOTONIC, &event, &refused), EAGAIN);
    CHECK_OK(timer_delete(last));
    fire_one(CLOCK_REALTIME);
}

/* The system refuses every new thread while the default stack is larger than the address space. */
static void refuse_threads(bool is_refusing) {
    pthread_attr_t attributes;
    CHECK_OK(pthread_attr_init(&attributes));
    CHECK_OK(pthread_attr_setstacksize(&attributes, (size_t)1 << (is_refusing ? 60 : 23)));
    CHECK_OK(pthread_setattr_default_np(&attributes));
    CHECK_OK(pthread_attr_destroy(&attributes));
}

TEST(limits, a_refused_thread_fails_the_first_creation_and_only_delays_a_notification) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = ignore};
    refuse_threads(true);
    CHECK_FAILS(timer_create(CLOCK_MONOTONIC, &event, &timer), EAGAIN);
    refuse_threads(false);
    struct probe *probe = probe_new(CLOCK_MONOTONIC, NULL);
    refuse_threads(true);
    arm(probe->timer, 0, 1, 0);
    pause_for(A_WHILE);
    CHECK_EQ(probe->started, 0);
    refuse_threads(false);
    AWAIT(probe->finished);
}
