/* Calls that race with a firing, with a stop, with the tick thread's sleep, or with each other. */
#define EVERY_KIND
#include "tests/support/support.h"

#include <stdlib.h>

#define RACE_TIME TICK_MS(30) /* For each rig. */
#define OWN_POOLS (ONLY(VENUE_NO_WORKERS) | ONLY(VENUE_WORKERS))

enum { RUNNERS = 128 };

struct runner {
    tick_timer timer;
    atomic_int fired;
    _Atomic tick_ns fired_for;
    bool won;
};

static void note_firing(void *arg, const tick_event *event) {
    struct runner *runner = arg;
    CHECK(tick_now(event->service) >= event->deadline);
    runner->fired_for = event->deadline;
    runner->fired++;
}

/* Arms the runners for one instant, and returns as that arrives. The service goes through them from
 * the first, so a caller that goes from the last meets it on the way. */
static tick_ns line_up(tick_service *service, struct runner *runners, uint64_t *random) {
    const tick_ns start = tick_deadline(service, TICK_US(30));
    for (struct runner *runner = runners; runner < runners + RUNNERS; runner++) {
        *runner = (struct runner){.won = false};
        CHECK_OK(tick_at(service, start, note_firing, runner, &runner->timer));
    }
    if (random_one_in(random, 2)) {
        AWAIT(runners[0].fired);
    } else {
        busy_wait(random_below(random, TICK_US(80)));
    }
    return start;
}

RIG_TEST(race, cancel_against_fire_has_exactly_one_winner, ALL, OWN_POOLS) {
    uint64_t random = SEED();
    struct runner *runners = NEW(struct runner, RUNNERS);
    REPEAT_FOR(RACE_TIME) {
        line_up(service, runners, &random);
        for (int i = RUNNERS - 1; i >= 0; i--) {
            runners[i].won = (i % 2 ? tick_cancel : tick_disarm)(service, runners[i].timer);
        }
        for (int i = 0; i < RUNNERS; i++) {
            CHECK_OK(tick_cancel_wait(service, runners[i].timer, PATIENCE, NULL));
            CHECK_EQ(runners[i].fired, !runners[i].won);
        }
    }
}

RIG_TEST(race, reset_against_fire_fires_once_for_the_deadline_that_won, ALL, OWN_POOLS) {
    uint64_t random = SEED();
    struct runner *runners = NEW(struct runner, RUNNERS);
    REPEAT_FOR(RACE_TIME) {
        const tick_ns old = line_up(service, runners, &random);
        const tick_ns moved = old + random_below(&random, TICK_US(300)) - TICK_US(50);
        for (int i = RUNNERS - 1; i >= 0; i--) {
            const int result = tick_reset_at(service, runners[i].timer, moved, 0);
            CHECK(result == 0 || result == -ENOENT);
            runners[i].won = result == 0;
        }
        for (int i = 0; i < RUNNERS; i++) {
            AWAIT(runners[i].fired);
            CHECK_OK(tick_cancel_wait(service, runners[i].timer, PATIENCE, NULL));
            CHECK_EQ(runners[i].fired, 1);
            CHECK_EQ(runners[i].fired_for, runners[i].won ? moved : old);
        }
    }
}

static void rearm_and_count(void *arg, const tick_event *event) {
    const int result = tick_reset(event->service, event->timer, 0);
    CHECK(result == 0 || result == -ENOENT);
    ++*(atomic_int *)arg;
}

RIG_TEST(race, a_callback_that_rearms_itself_cannot_outlive_cancel_wait, ALL, OWN_POOLS) {
    uint64_t random = SEED();
    uint64_t total = 0;
    REPEAT_FOR(RACE_TIME) {
        atomic_int *runs = calloc(1, sizeof *runs);
        tick_timer timer;
        CHECK(runs);
        CHECK_OK(tick_after(service, 0, rearm_and_count, runs, &timer));
        AWAIT(*runs);
        busy_wait(random_below(&random, TICK_US(20)));
        CHECK_OK(tick_cancel_wait(service, timer, PATIENCE, NULL));
        total += (uint64_t)*runs;
        free(runs);
    }
    CHECK_OK(tick_service_stop(service, TICK_NEVER));
    CHECK_EQ(service_stats(service).fired, total);
}

/* Each arming comes about when the service, done with the last, goes to sleep for an hour. If one
 * wake-up is lost, nothing else will come to its rescue. */
RIG_TEST(race, no_wakeup_is_lost, REAL_CLOCKS, OWN_POOLS) {
    uint64_t random = SEED();
    atomic_int *fired = NEW(atomic_int, 1);
    tick_timer far;
    CHECK_OK(tick_after(service, HOUR, count_firing, fired, &far));
    REPEAT_FOR(4 * RACE_TIME) {
        const tick_ns delay = random_one_in(&random, 4) ? random_below(&random, TICK_US(20)) : 0;
        const bool by_reset = random_one_in(&random, 2);
        CHECK_OK(by_reset ? tick_reset(service, far, delay)
                          : tick_after(service, delay, count_firing, fired, NULL));
        AWAIT(*fired > repeats);
        busy_wait(random_magnitude(&random, TICK_US(20)));
        CHECK_OK(by_reset ? tick_after(service, HOUR, count_firing, fired, &far) : 0);
    }
}

struct crowd {
    tick_service *service;
    atomic_int arming, released;
};

static void count_release(void *arg, tick_end why) {
    CHECK(why != TICK_END_CANCELLED);
    ((struct crowd *)arg)->released++;
}

/* Returns how many timers were accepted. */
static int arm_until_stopped(void *arg) {
    struct crowd *crowd = arg;
    tick_spec spec = {.callback = do_nothing, .arg = crowd, .release = count_release};
    for (int accepted = 0;; accepted++) {
        tick_timer timer;
        spec.when = accepted % 4 == 0 ? 0 : HOUR;
        spec.flags = accepted % 3 == 0 ? TICK_DISARMED : 0;
        int result = tick_schedule(crowd->service, &spec, &timer);
        if (result != 0) {
            CHECK_EQ(result, -ECANCELED);
            return accepted;
        }
        crowd->arming += accepted == 0;
        result = tick_reset(crowd->service, timer, spec.when / 2);
        CHECK(result == 0 || result == -ECANCELED || (result == -ENOENT && spec.when == 0));
    }
}

static int stop_for_good(void *service) {
    return tick_service_stop(service, TICK_NEVER);
}

TEST(race, an_arming_against_stop_either_fails_or_is_ended_by_it) {
    enum { ARMERS = 2 };
    uint64_t random = SEED();
    REPEAT_FOR(20 * RACE_TIME) {
        struct crowd crowd = {.service = SERVICE(.workers = repeats % 2 ? 2 : TICK_NO_WORKERS)};
        struct task armers[ARMERS];
        struct task rival;
        for (int i = 0; i < ARMERS; i++) {
            task_start(&armers[i], arm_until_stopped, &crowd);
        }
        AWAIT(crowd.arming >= repeats % (ARMERS + 1));
        task_start(&rival, stop_for_good, crowd.service);
        busy_wait(random_below(&random, TICK_US(100)));
        CHECK_OK(stop_for_good(crowd.service));
        const int released = crowd.released;
        CHECK_EQ(task_join(&armers[0]) + task_join(&armers[1]), released);
        CHECK_OK(task_join(&rival));
        CHECK_EQ(service_stats(crowd.service).live, 0);
        service_close(crowd.service);
    }
}

static int arm_one(void *arg) {
    struct crowd *crowd = arg;
    return tick_after(crowd->service, 0, count_firing, &crowd->arming, NULL);
}

/* AddressSanitizer sees it if the call touches the service after that. */
TEST(race, a_service_may_be_destroyed_while_the_call_whose_timer_fired_is_returning) {
    REPEAT_FOR(10 * RACE_TIME) {
        struct crowd crowd = {.service = SERVICE(.workers = repeats % 2 ? 1 : TICK_NO_WORKERS)};
        struct task armer;
        task_start(&armer, arm_one, &crowd);
        AWAIT(crowd.arming);
        service_close(crowd.service);
        CHECK_OK(task_join(&armer));
    }
}

enum { PRIZES = SCALED(100000) };

struct contest {
    tick_service *service;
    const tick_timer *timers;
    atomic_int next; /* Keeps the threads on the same timer. */
};

static int cancel_them_all(void *arg) {
    struct contest *contest = arg;
    int won = 0;
    for (int i = 0; i < PRIZES; i = contest->next) {
        won += tick_cancel(contest->service, contest->timers[i]);
        atomic_compare_exchange_strong(&contest->next, &i, i + 1);
    }
    return won;
}

MANUAL_TEST(race, of_several_cancels_exactly_one_wins) {
    struct contest contest = {
        .service = service,
        .timers = start_many(service, PRIZES, (tick_spec){.callback = never_fires, .when = 1}, 0)};
    CHECK_EQ(run_on_threads(3, cancel_them_all, &contest), PRIZES);
    CHECK_EQ(tick_advance(service, 1), 0);
}

static int push_it_later(void *arg) {
    const struct probe *probe = arg;
    int won = 0;
    for (tick_ns seen = 0; seen < PRIZES; seen = probe_deadline(probe)) {
        const int result = tick_reset_at(probe->service, probe->timer, seen + 1, TICK_IF_LATER);
        CHECK(result == 0 || result == -EALREADY);
        CHECK(probe_deadline(probe) > seen);
        won += result == 0;
    }
    return won;
}

MANUAL_TEST(race, a_conditional_reset_is_atomic) {
    struct probe *probe = START(service, .when = 0);
    CHECK_EQ(run_on_threads(3, push_it_later, probe), PRIZES);
    CHECK_EQ(tick_advance(service, HOUR), 1);
    CHECK_FIRED(probe, PRIZES);
}

struct watcher {
    tick_service *service;
    _Atomic uint64_t id;
    atomic_bool over;
};

static int watch_the_deadline(void *arg) {
    struct watcher *watcher = arg;
    for (tick_ns deadline = 0; !watcher->over;) {
        tick_is_pending(watcher->service, (tick_timer){watcher->id}, &deadline);
    }
    return 0;
}

SERVICE_TEST(race, a_moved_timer_keeps_its_place_while_another_thread_reads_it, .workers = 1) {
    struct watcher watcher = {.service = service};
    struct task task;
    task_start(&task, watch_the_deadline, &watcher);
    REPEAT_FOR(10 * RACE_TIME) {
        const tick_ns start = tick_deadline(service, TICK_US(200));
        const struct probe *moved = START(service, .when = start, .flags = TICK_ABSOLUTE);
        const int result = tick_reset_at(service, moved->timer, start + 1, 0);
        const struct probe *next = START(service, .when = start + 2, .flags = TICK_ABSOLUTE);
        const bool in_time = result == 0 && tick_now(service) < start;
        watcher.id = moved->timer.id;
        AWAIT(probe_ended(moved) && probe_ended(next));
        CHECK(!in_time || moved->firings[0].order < next->firings[0].order);
    }
    watcher.over = true;
    task_join(&task);
}

static int cancel_what_is_passed(void *arg) {
    struct watcher *watcher = arg;
    while (!watcher->over) {
        tick_cancel(watcher->service, (tick_timer){atomic_exchange(&watcher->id, 0)});
    }
    return 0;
}

static int arm_and_pass_on(void *arg) {
    struct watcher *watcher = arg;
    while (!watcher->over) {
        tick_timer timer;
        CHECK_OK(tick_after(watcher->service, 2 * HOUR, never_fires, NULL, &timer));
        tick_cancel(watcher->service, (tick_timer){atomic_exchange(&watcher->id, timer.id)});
    }
    return 0;
}

ALARM_TEST(race, the_next_deadline_is_never_late_while_others_arm_and_cancel) {
    struct watcher watcher = {.service = service};
    struct task armer;
    struct task canceller;
    START(service, .when = HOUR);
    task_start(&armer, arm_and_pass_on, &watcher);
    task_start(&canceller, cancel_what_is_passed, &watcher);
    REPEAT_FOR(10 * RACE_TIME) {
        CHECK_BETWEEN(tick_next_deadline(service), alarm->now, HOUR);
    }
    watcher.over = true;
    task_join(&armer);
    task_join(&canceller);
}
