/* Timers that are cancelled or moved long before they are due, as most timeouts are. */
#include "bench/workloads/workloads.h"

/* In churn-old, each thread has run->timers / OLD_SHARE in flight. */
enum { OLD_SHARE = 10 };

/* Makes BATCH timers fire now, which shows that they were armed. */
static void fire_batch(struct peer_timer *batch) {
    for (size_t i = 0; i < BATCH; i++) {
        peer_reset(timer_at(batch, i), 0, group_arg(GROUP_MAIN));
    }
}

/* Always inlined, so that `cached_clock` is a constant in the loop. */
static inline __attribute__((always_inline)) void churn(struct hand *hand, bool cached_clock) {
    const size_t in_flight = *(const size_t *)hand->crew->job;
    struct peer_timer *ring = timers_create(in_flight);
    void *const arg = group_arg(GROUP_MAIN);
    uint64_t random = hand->seed;
    for (size_t i = 0; i < in_flight; i++) {
        peer_after(timer_at(ring, i), random_in(&random, CHURN_DELAY_MIN, CHURN_DELAY_MAX), arg);
    }
    hand_ready(hand);

    size_t youngest = in_flight - BATCH;
    do {
        youngest = youngest + BATCH == in_flight ? 0 : youngest + BATCH;
        const int64_t now = cached_clock ? clock_now() : 0;
        struct peer_timer *timer = timer_at(ring, youngest);
        for (int i = 0; i < BATCH; i++, timer = timer_at(timer, 1)) {
            const int64_t delay = random_in(&random, CHURN_DELAY_MIN, CHURN_DELAY_MAX);
            peer_cancel(timer);
            if (cached_clock) {
                peer_at(timer, now + delay, arg);
            } else {
                peer_after(timer, delay, arg);
            }
        }
    } while (hand_next(hand));

    fire_batch(timer_at(ring, youngest));
    for (size_t i = 0; i < in_flight; i++) {
        if (i < youngest || i >= youngest + BATCH) {
            peer_cancel(timer_at(ring, i));
        }
    }
}

static void churn_by_delay(struct hand *hand) {
    churn(hand, false);
}

static void churn_by_deadline(struct hand *hand) {
    churn(hand, true);
}

/* Each hand's last batch must fire, and no other timer of this step or of an earlier one. */
static void measure_churn(const struct run *run, void (*work)(struct hand *), size_t in_flight) {
    standing_timers(run);
    const int64_t began = clock_now();
    int64_t fired_before = group_fired(GROUP_MAIN);
    const int64_t expected = (int64_t)run->threads * BATCH;
    crew_measure(&(struct crew){.run = run, .work = work, .job = &in_flight});
    if (in_flight > BATCH && clock_now() - began >= CHURN_DELAY_MIN) {
        /* So slow that old timers may have come due before their turn to be cancelled. */
        sleep_for(SETTLING_TIME);
        const int64_t surplus = group_fired(GROUP_MAIN) - fired_before - expected;
        fired_before += surplus > 0 ? surplus : 0;
    }
    group_check(run, GROUP_MAIN, fired_before, expected);
}

void step_churn(const struct run *run) {
    measure_churn(run, churn_by_delay, BATCH);
}

void step_churn_at(const struct run *run) {
    measure_churn(run, churn_by_deadline, BATCH);
}

void step_churn_old(const struct run *run) {
    measure_churn(run, churn_by_delay, run->timers / OLD_SHARE / BATCH * BATCH);
}

void beside_churn(const struct run *run, void (*body)(const struct run *run)) {
    standing_timers(run);
    const int64_t fired_before = group_fired(GROUP_MAIN);
    struct crew crew = {.run = run, .work = churn_by_delay, .job = &(size_t){BATCH}};
    crew_start(&crew);
    body(run);
    crew_stop(&crew);
    group_check(run, GROUP_MAIN, fired_before, (int64_t)run->threads * BATCH);
}

static void reset_at_random(struct hand *hand) {
    struct peer_timer *timers = hand->crew->job;
    const int64_t count = (int64_t)hand->crew->run->timers;
    uint64_t random = hand->seed;
    hand_ready(hand);
    do {
        for (int i = 0; i < BATCH; i++) {
            const size_t index = (size_t)random_in(&random, 0, count);
            peer_reset(timer_at(timers, index), CHURN_DELAY_MAX, group_arg(GROUP_MAIN));
        }
    } while (hand_next(hand));
}

void step_reset(const struct run *run) {
    must(run->threads == 1, "running reset on several threads");
    struct peer_timer *timers = timers_arm(run->timers, CHURN_DELAY_MAX, CHURN_DELAY_MAX);
    const int64_t fired_before = group_fired(GROUP_MAIN);
    crew_measure(&(struct crew){.run = run, .work = reset_at_random, .job = timers});
    fire_batch(timers);
    group_check(run, GROUP_MAIN, fired_before, BATCH);
}
