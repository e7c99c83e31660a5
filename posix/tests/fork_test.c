/* fork, on glibc and on the library. */
#include <pthread.h>

#include "posix/tests/support.h"

TEST(fork, the_child_has_none_of_the_timers) {
    struct probe *probe = probe_new(CLOCK_MONOTONIC, NULL);
    arm(probe->timer, 0, MS, MS);
    AWAIT(probe->finished);
    const pid_t child = fork();
    const int started = probe->started;
    if (child == 0) {
        struct itimerspec value = value_of(1, 0);
        CHECK_FAILS(timer_settime(probe->timer, 0, &value, NULL), EINVAL);
        CHECK_FAILS(timer_gettime(probe->timer, &value), EINVAL);
        CHECK_FAILS(timer_getoverrun(probe->timer), EINVAL);
        CHECK_FAILS(timer_delete(probe->timer), EINVAL);
        pause_for(A_WHILE);
        CHECK_EQ(probe->started, started);
        _exit(0);
    }
    child_join(child);
    AWAIT(probe->started > started + 1);
}

TEST(fork, a_child_and_a_grandchild_create_their_own) {
    skip_fork_if_sanitized();
    fire_each();
    pause_for(A_WHILE);
    const pid_t child = fork();
    if (child == 0) {
        CHECK_EQ(threads_named(""), 1);
        fire_each();
        pause_for(A_WHILE);
        const pid_t grandchild = fork();
        if (grandchild != 0) {
            child_join(grandchild);
        }
        fire_each();
        _exit(0);
    }
    child_join(child);
    fire_each();
}

static void fork_and_return(struct probe *probe) {
    const pid_t child = fork();
    if (child != 0) {
        child_join(child);
    } else if (probe->started == 2) {
        pthread_exit(NULL);
    }
}

TEST(fork, the_child_of_a_notification_ends_with_it) {
    skip_fork_if_sanitized();
    struct probe *probe = probe_new(CLOCK_MONOTONIC, fork_and_return);
    for (int round = 1; round <= 2; round++) {
        arm(probe->timer, 0, 1, 0);
        AWAIT(probe->finished == round);
    }
}
