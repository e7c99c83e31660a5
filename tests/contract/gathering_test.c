/* A limited tick_poll that finds more new timers than it may take in. */
#include "tests/support/support.h"

enum { FAR_THREADS = 4, FAR_TIMERS_EACH = 400, CLOCK_READINGS = 2 };

/* It stays alive, since a thread that exits hands its timers in. */
struct armer {
    struct task task;
    tick_service *service;
    tick_ns deadline;
    int count;
    struct latch armed, may_exit;
};

static int armer_main(void *context) {
    struct armer *armer = context;
    for (int i = 0; i < armer->count; i++) {
        CHECK_OK(tick_at(armer->service, armer->deadline, never_fires, NULL, NULL));
    }
    latch_open(&armer->armed);
    latch_wait(&armer->may_exit);
    return 0;
}

static void arm_elsewhere(struct armer *armer) {
    task_start(&armer->task, armer_main, armer);
    latch_wait(&armer->armed);
}

/* An alarm whose clock lets another thread arm a timer, at one of the poll's readings. */
struct pausing_alarm {
    _Atomic tick_ns setting;
    atomic_int readings_left;
    struct armer soon;
};

static tick_ns pausing_now(void *context) {
    struct pausing_alarm *alarm = context;
    if (alarm->readings_left > 0 && --alarm->readings_left == 0) {
        arm_elsewhere(&alarm->soon);
    }
    return 0;
}

static void pausing_set(void *context, tick_ns deadline) {
    ((struct pausing_alarm *)context)->setting = deadline;
}

TEST(gathering, a_timer_armed_during_a_limited_poll_is_not_left_behind_far_ones) {
    for (int reading = 1; reading <= CLOCK_READINGS; reading++) {
        test_case("at reading %d", reading);
        struct pausing_alarm alarm = {0};
        tick_service *service =
            SERVICE(.driver = TICK_DRIVER_ALARM, .alarm = {pausing_now, pausing_set, &alarm});
        struct armer far_armers[FAR_THREADS];
        for (int i = 0; i < FAR_THREADS; i++) {
            far_armers[i] =
                (struct armer){.service = service, .deadline = HOUR, .count = FAR_TIMERS_EACH};
            arm_elsewhere(&far_armers[i]);
        }
        alarm.soon = (struct armer){.service = service, .deadline = TICK_MS(1), .count = 1};
        alarm.readings_left = reading;
        CHECK_EQ(tick_poll(service, 1), 0);
        CHECK_EQ(alarm.readings_left, 0);
        CHECK(alarm.setting <= TICK_MS(1));
        for (int i = 0; i <= FAR_THREADS; i++) {
            struct armer *armer = i < FAR_THREADS ? &far_armers[i] : &alarm.soon;
            latch_open(&armer->may_exit);
            task_join(&armer->task);
        }
        service_close(service);
    }
}
