/* Values, errors and overruns, on glibc and on the library. */
#include <limits.h>

#include "posix/tests/support.h"

TEST(values, a_new_timer_is_disarmed) {
    FOR_EACH_CLOCK(clock) {
        timer_t timer = probe_new(clock, NULL)->timer;
        struct itimerspec value = value_of(1, 1);
        CHECK_OK(timer_gettime(timer, &value));
        CHECK_EQ(time_of(value.it_value), 0);
        CHECK_EQ(time_of(value.it_interval), 0);
        CHECK_EQ(timer_getoverrun(timer), 0);
    }
}

TEST(values, a_one_shot_timer_fires_once_and_not_early) {
    FOR_EACH_CLOCK(clock) {
        for (int flags = 0; flags <= TIMER_ABSTIME; flags += TIMER_ABSTIME) {
            struct probe *probe = probe_new(clock, NULL);
            const int64_t due = now(clock) + 5 * MS;
            arm(probe->timer, flags, flags ? due : 5 * MS, 0);
            AWAIT(probe->finished);
            CHECK(probe->first_at >= due);
            CHECK_EQ(remaining(probe->timer), 0);
            pause_for(A_WHILE);
            CHECK_EQ(probe->expiries, 1);
        }
    }
}

TEST(values, the_time_left_is_relative_and_settime_returns_it) {
    FOR_EACH_CLOCK(clock) {
        for (int flags = 0; flags <= TIMER_ABSTIME; flags += TIMER_ABSTIME) {
            timer_t timer = probe_new(clock, NULL)->timer;
            arm(timer, flags, (flags ? now(clock) : 0) + HOUR, 7 * SECOND + 3);
            const int64_t left = remaining(timer);
            CHECK_BETWEEN(left, HOUR - PATIENCE, HOUR);

            const struct itimerspec value = value_of(2 * HOUR, 0);
            struct itimerspec old;
            CHECK_OK(timer_settime(timer, 0, &value, &old));
            CHECK_BETWEEN(time_of(old.it_value), HOUR - PATIENCE, left);
            CHECK_EQ(time_of(old.it_interval), 7 * SECOND + 3);
            CHECK_BETWEEN(remaining(timer), 2 * HOUR - PATIENCE, 2 * HOUR);
        }
    }
}

TEST(values, zero_disarms_whatever_the_interval) {
    for (int flags = 0; flags <= TIMER_ABSTIME; flags += TIMER_ABSTIME) {
        struct probe *probe = probe_new(CLOCK_REALTIME, NULL);
        arm(probe->timer, 0, HOUR, HOUR);
        arm(probe->timer, flags, 0, MS);
        struct itimerspec value;
        CHECK_OK(timer_gettime(probe->timer, &value));
        CHECK_EQ(time_of(value.it_value), 0);
        CHECK_EQ(time_of(value.it_interval), 0);
        pause_for(A_WHILE);
        CHECK_EQ(probe->started, 0);
    }
}

TEST(values, a_deadline_moves_earlier) {
    FOR_EACH_CLOCK(clock) {
        for (int way = 0; way < 4; way++) {
            struct probe *probe = probe_new(clock, NULL);
            arm(probe->timer, way & 1 ? TIMER_ABSTIME : 0, (way & 1 ? now(clock) : 0) + HOUR, 0);
            pause_for(2 * MS);
            arm(probe->timer, way & 2 ? TIMER_ABSTIME : 0, (way & 2 ? now(clock) : 0) + MS, 0);
            AWAIT(probe->finished);
        }
    }
}

/* Replaces a near deadline with `when`, and returns the probe of a try that did so in time. */
static struct probe *replace_in_time(clockid_t clock, int flags, int64_t when) {
    for (;;) {
        struct probe *probe = probe_new(clock, NULL);
        const int64_t due = now(clock) + A_WHILE / 2;
        arm(probe->timer, TIMER_ABSTIME, due, 0);
        pause_for(MS);
        arm(probe->timer, flags, flags ? due + when : when, 0);
        if (now(clock) < due) {
            return probe;
        }
    }
}

TEST(values, a_deadline_moves_later_or_goes) {
    FOR_EACH_CLOCK(clock) {
        const int64_t began = now(clock);
        const struct probe *disarmed = replace_in_time(clock, 0, 0);
        const struct probe *absolute = replace_in_time(clock, TIMER_ABSTIME, 2 * A_WHILE);
        const struct probe *relative = replace_in_time(clock, 0, 2 * A_WHILE);
        AWAIT(absolute->finished && relative->finished);
        CHECK(absolute->first_at >= began + 2 * A_WHILE);
        CHECK(relative->first_at >= began + 2 * A_WHILE);
        CHECK_EQ(disarmed->started, 0);
    }
}

TEST(values, a_period_keeps_its_phase) {
    FOR_EACH_CLOCK(clock) {
        struct probe *probe = probe_new(clock, NULL);
        const int64_t period = 2 * MS, first = now(clock) + MS;
        arm(probe->timer, TIMER_ABSTIME, first, period);
        AWAIT(probe->finished >= 10);
        const int64_t before = now(clock), left = remaining(probe->timer), after = now(clock);
        CHECK_BETWEEN(left, 1, period);
        /* An expiry lies `left` after some instant during the call. */
        CHECK((after + left - first) / period * period + first >= before + left || left == 1);
        arm(probe->timer, 0, 0, 0);
    }
}

TEST(values, a_past_deadline_fires_with_its_overruns) {
    FOR_EACH_CLOCK(clock) {
        struct probe *once = probe_new(clock, NULL);
        arm(once->timer, TIMER_ABSTIME, 1, 0);
        AWAIT(once->finished);
        CHECK_EQ(once->expiries, 1);
    }
    struct probe *probe = probe_new(CLOCK_REALTIME, NULL);
    arm(probe->timer, TIMER_ABSTIME, now(CLOCK_REALTIME) - 5 * HOUR - HOUR / 2, HOUR);
    AWAIT(probe->finished);
    CHECK_EQ(probe->expiries, 6);
    CHECK_EQ(timer_getoverrun(probe->timer), 5);
    CHECK_BETWEEN(remaining(probe->timer), HOUR / 2 - PATIENCE, HOUR / 2);
    arm(probe->timer, 0, HOUR, 0);
    CHECK_EQ(timer_getoverrun(probe->timer), 0);
}

/* Under glibc the next expiry may replace the count before it is read, so this tries again. */
static bool overruns_saturate(void) {
    struct probe *probe = probe_new(CLOCK_REALTIME, NULL);
    arm(probe->timer, TIMER_ABSTIME, 1, 200 * MS);
    AWAIT(probe->finished);
    arm(probe->timer, 0, 0, 0);
    return probe->expiries == 1 + (int64_t)INT_MAX;
}

TEST(values, overruns_stop_at_the_greatest_int) {
    AWAIT(overruns_saturate());
}

TEST(values, huge_times_saturate) {
    FOR_EACH_CLOCK(clock) {
        for (int flags = 0; flags <= TIMER_ABSTIME; flags += TIMER_ABSTIME) {
            struct probe *probe = probe_new(clock, NULL);
            const struct timespec huge = {INT64_MAX, SECOND - 1};
            struct itimerspec value = {huge, huge};
            CHECK_OK(timer_settime(probe->timer, flags, &value, NULL));
            CHECK_OK(timer_gettime(probe->timer, &value));
            CHECK_EQ(time_of(value.it_interval), INT64_MAX);
            CHECK(time_of(value.it_value) > INT64_MAX / 2);
            CHECK_EQ(probe->started, 0);

            arm(probe->timer, flags, 1, INT64_MAX);
            AWAIT(probe->finished);
            CHECK(remaining(probe->timer) > INT64_MAX / 2);
            CHECK_EQ(probe->expiries, 1);
        }
    }
}

TEST(errors, a_bad_value_changes_nothing) {
    const struct timespec bad[] = {{-1, 0}, {0, -1}, {0, SECOND}, {1, -1}, {INT64_MIN, 0}};
    timer_t timer = probe_new(CLOCK_MONOTONIC, NULL)->timer;
    arm(timer, 0, HOUR, 0);
    for (size_t i = 0; i < sizeof bad / sizeof bad[0]; i++) {
        const struct itimerspec values[] = {{.it_value = bad[i]},
                                            {.it_interval = bad[i]},
                                            {.it_value = {1, 0}, .it_interval = bad[i]}};
        for (size_t j = 0; j < sizeof values / sizeof values[0]; j++) {
            CHECK_FAILS(timer_settime(timer, 0, &values[j], NULL), EINVAL);
        }
    }
    CHECK_FAILS(timer_settime(timer, 0, NULL, NULL), EINVAL);
    CHECK_FAILS(timer_gettime(timer, NULL), EFAULT);
    CHECK_BETWEEN(remaining(timer), HOUR - PATIENCE, HOUR);
}

TEST(errors, unknown_flags_are_ignored_and_success_keeps_errno) {
    timer_t timer = probe_new(CLOCK_MONOTONIC, NULL)->timer;
    errno = EDOM;
    arm(timer, 0x100, HOUR, 0);
    CHECK_BETWEEN(remaining(timer), HOUR - PATIENCE, HOUR);
    CHECK_EQ(timer_getoverrun(timer), 0);
    CHECK_EQ(errno, EDOM);
}

TEST(errors, an_unknown_clock_notification_or_id_is_refused) {
    timer_t timer, unknown = (timer_t)(intptr_t)123456;
    struct itimerspec value = {0};
    CHECK_FAILS(timer_create(1234, &(struct sigevent){.sigev_notify = SIGEV_THREAD}, &timer),
                EINVAL);
    CHECK_FAILS(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = 99}, &timer),
                EINVAL);
    CHECK_FAILS(timer_settime(unknown, 0, &value, NULL), EINVAL);
    CHECK_FAILS(timer_gettime(unknown, &value), EINVAL);
    CHECK_FAILS(timer_getoverrun(unknown), EINVAL);
    CHECK_FAILS(timer_delete(unknown), EINVAL);
}
