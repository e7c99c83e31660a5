/* The bounds on work that is put off, counted after every step: entries held for each live timer,
 * and entries touched by one call or one pass. */
#include "tests/unit/parts.h"
#include "timer/core/maintenance.h"

/* A budget, and the largest step that may begin just before it is spent. */
enum { WORK_MOST = PASS_BUDGET + 1024 + INBOX_ENTRIES };

static uint64_t work_of(const tick_service *service) {
    return service->core.queues.budget.spent;
}

/* Entries are counted twice: by the queues, and by the pages that they have taken. Each bucket of
 * the two wheels in use may have a page that is not full. */
static void check_held(tick_service *service, size_t live) {
    const size_t most = 4 * (live + LOCAL_SLOTS + TOLERATED_GARBAGE / 2) + INBOX_ENTRIES;
    const struct pages *pages = &service->core.pages;
    CHECK_BETWEEN(queues_count_locked(&service->core.queues), 0, most);
    CHECK_BETWEEN(pages->total - pages->free, 0, most / SEGMENT_ENTRIES + 2 * WHEEL_BUCKETS);
}

struct load {
    tick_service *service;
    tick_timer *timers;
    size_t live, wanted;
    uint64_t seed;
    int pattern;
    tick_ns falling;
};

static tick_ns next_delay(struct load *load) {
    switch (load->pattern) {
    case 0:
        return random_one_in(&load->seed, 2) ? TICK_S(5) : HOUR;
    case 1:
        return load->falling -= TICK_MS(50);
    case 2: /* Every dead entry then looks like the early one. */
        return random_one_in(&load->seed, 500) ? CENTURY : --load->falling;
    default:
        return TICK_MS(1) + random_magnitude(&load->seed, HOUR);
    }
}

/* The timers are reusable, so only this ends them. */
static void load_step(struct load *load) {
    static const uint64_t kinds[] = {0, 0, 0, 0, 0, TICK_URGENT, TICK_WALL_CLOCK};
    tick_timer *chosen =
        &load->timers[random_below(&load->seed, (int64_t)load->live + !load->live)];
    if (load->live < load->wanted) {
        const tick_spec spec = {do_nothing, .when = next_delay(load),
                                .flags =
                                    TICK_REUSABLE | kinds[random_below(&load->seed, COUNT(kinds))]};
        CHECK_OK(tick_schedule(load->service, &spec, &load->timers[load->live++]));
    } else if (load->live > load->wanted || random_one_in(&load->seed, 3)) {
        tick_cancel(load->service, *chosen);
        *chosen = load->timers[--load->live];
    } else {
        CHECK_OK(tick_reset(load->service, *chosen, next_delay(load)));
    }
}

/* What the tick thread does when it gets the processor. */
static void starved_pass(tick_service *service, tick_ns elapsed) {
    service->driver.manual.now += elapsed;
    struct pass pass = {dispatch_instant(&service->core), SIZE_MAX, .budget = PASS_BUDGET};
    dispatch_run(&service->core, &pass);
    maintenance_run(&service->core, pass.at, pass.budget);
}

static void run_mixes(tick_queue kind, bool has_tick_thread, uint64_t seed) {
    enum { PHASES = 16, STEPS = SCALED(60000), MOST = STEPS / 2 };
    tick_service *service = MANUAL_SERVICE(.queue = kind);
    service->core.queues.has_tick_thread = queue_of(service)->has_tick_thread = has_tick_thread;
    struct load load = {service, NEW(tick_timer, MOST), .seed = seed};
    for (int phase = 0; phase < PHASES; phase++) {
        load.pattern = phase % 4;
        load.wanted = phase / 4 % 2 ? 3 : (size_t)random_magnitude(&load.seed, MOST);
        load.falling = 100 * HOUR;
        const int64_t steps_per_pass = phase < PHASES / 2 ? 2 * STEPS : 1000;
        test_case("queue %d, phase %d, %zu timers", kind, phase, load.wanted);
        for (int step = 0; step < STEPS; step++) {
            const uint64_t before = work_of(service);
            if (random_one_in(&load.seed, steps_per_pass)) {
                starved_pass(service, random_magnitude(&load.seed, TICK_S(10)));
            } else {
                load_step(&load);
            }
            CHECK_BETWEEN(work_of(service) - before, 0, WORK_MOST);
            check_held(service, load.live);
        }
    }
    service_close(service);
}

TEST(bounds, hold_after_every_step_of_random_mixes_with_a_starved_driver) {
    for (int i = 0; i < 2 * QUEUES; i++) {
        run_mixes(i % QUEUES, i / QUEUES, SEED());
    }
}

/* Polls for as long as the alarm asks, checking each poll's work, and returns how many it took. */
static int poll_while_due(tick_service *service, const struct host_alarm *alarm, size_t limit) {
    int polls = 0;
    for (; alarm->setting <= alarm->now; polls++) {
        const uint64_t before = work_of(service);
        CHECK(tick_poll(service, limit) >= 0);
        CHECK_BETWEEN(work_of(service) - before, 0, WORK_MOST + 1024 + 4 * limit);
    }
    return polls;
}

enum { MANY = SCALED(400000) };

/* Fired, cancelled or moved later, and in order or scattered. */
TEST(bounds, a_poll_with_a_limit_does_a_bounded_amount_whatever_is_due) {
    for (int i = 0; i < 6 * QUEUES; i++) {
        test_case("case %d", i);
        const int fate = i / QUEUES % 3;
        struct host_alarm alarm = {0};
        atomic_int fired = 0;
        tick_service *service = ALARM_SERVICE(&alarm, .queue = i % QUEUES);
        const tick_spec spec = {count_firing, &fired, .when = TICK_S(10)};
        const tick_timer *timers = start_many(service, MANY / 4, spec, i < 3 * QUEUES ? 0 : -1);
        for (int k = 0; k < MANY / 4 && fate != 0; k++) {
            CHECK(fate == 1 ? tick_reset(service, timers[k], HOUR) == 0
                            : k % 2 == 0 || tick_cancel(service, timers[k]));
        }
        alarm.now = TICK_S(10);
        poll_while_due(service, &alarm, 64);
        CHECK_EQ(fired, fate == 0 ? MANY / 4 : fate == 1 ? 0 : MANY / 8);
        service_close(service);
    }
}

ALARM_TEST(bounds, a_spike_that_was_opened_ahead_is_compacted_too) {
    const tick_timer *timers = start_many(service, MANY, (tick_spec){never_fires, .when = HOUR}, 0);
    alarm->now = HOUR - 1;
    while (queue_of(service)->sorted[1].count == 0) {
        CHECK_EQ(tick_poll(service, 0), 0);
    }
    for (int i = 0; i < MANY; i++) {
        CHECK(tick_cancel(service, timers[i]));
        check_held(service, (size_t)(MANY - i));
    }
}

static void churn_in_the_past(struct probe *probe) {
    for (int i = 0; i < MANY; i++) {
        tick_timer timer;
        CHECK_OK(tick_at(probe->service, -1, never_fires, NULL, &timer));
        CHECK(tick_cancel(probe->service, timer));
        check_held(probe->service, 2);
    }
}

ALARM_TEST(bounds, hold_during_a_poll_whose_callback_keeps_arming) {
    START(service, .arg = SCRIPT(.on_fire = churn_in_the_past));
    CHECK_EQ(tick_poll(service, 0), 1);
    CHECK_EQ(alarm->setting, TICK_NEVER);
}

struct filler {
    tick_service *service;
    atomic_int filled;
    struct latch leave;
};

static int fill_inbox(void *arg) {
    struct filler *filler = arg;
    for (int i = 0; i < INBOX_ENTRIES - 1; i++) {
        CHECK_OK(tick_after(filler->service, HOUR, never_fires, NULL, NULL));
    }
    filler->filled++;
    latch_wait(&filler->leave);
    return 0;
}

/* A timer is armed after each number of polls, so at every stage of a gathering that takes several.
 */
TEST(bounds, full_inboxes_are_emptied_over_several_polls_and_hide_no_timer) {
    for (int i = 0; i < 32; i++) {
        const int threads = 3 + i / 4;
        test_case("%d threads, %d polls", threads, i % 4);
        struct host_alarm alarm = {0};
        struct filler filler = {.service = ALARM_SERVICE(&alarm)};
        struct task *tasks = NEW(struct task, (size_t)threads);
        for (int k = 0; k < threads; k++) {
            task_start(&tasks[k], fill_inbox, &filler);
        }
        AWAIT(filler.filled == threads);
        for (int polls = 0; polls < i % 4; polls++) {
            CHECK_EQ(tick_poll(filler.service, 1), 0);
        }
        const struct probe *probe = START(filler.service, .when = TICK_MS(1));
        poll_while_due(filler.service, &alarm, 1);
        alarm.now = TICK_MS(1);
        poll_while_due(filler.service, &alarm, 1);
        CHECK_FIRED(probe, TICK_MS(1));
        latch_open(&filler.leave);
        for (int k = 0; k < threads; k++) {
            task_join(&tasks[k]);
        }
        service_close(filler.service);
    }
}

TEST(bounds, a_direct_timer_overtakes_a_burst_in_lanes) {
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    tick_service *service = ALARM_SERVICE(&alarm, .executor = host_pool_hooks(&pool));
    for (uint64_t lane = 1; lane <= MANY; lane++) {
        CHECK_OK(tick_schedule(service, &(tick_spec){do_nothing, .lane = lane}, NULL));
    }
    const struct probe *heartbeat = START(service, .when = 1, .flags = TICK_DIRECT);
    alarm.now = 1;
    const uint64_t before = work_of(service);
    while (!heartbeat->started) {
        CHECK(tick_poll(service, 64) >= 0);
    }
    CHECK_BETWEEN(work_of(service) - before, 0, 2 * WORK_MOST);
    while (host_pool_run_one(&pool)) {
    }
    service_close(service);
}

/* Each job takes several times an entry's memory, and the host runs them only between polls. */
static void fire_without_memory(tick_queue kind, uint64_t lane, bool armed_before) {
    struct ledger ledger = {0};
    struct host_alarm alarm = {0};
    struct host_pool pool = {0};
    atomic_int fired = 0;
    tick_service *service = ALARM_SERVICE(&alarm, .queue = kind, .executor = host_pool_hooks(&pool),
                                          .allocator = ledger_hooks(&ledger));
    const tick_spec idle = {count_firing, &fired, .lane = lane, .flags = TICK_DISARMED};
    const tick_timer *timers = start_many(service, MANY / 4, idle, 0);
    ledger_exhaust(&ledger, !armed_before);
    for (int64_t i = 0; i < MANY / 4; i++) {
        CHECK_OK(tick_reset(service, timers[i], HOUR + i * 7919 % 1000 * TICK_MS(1)));
    }
    ledger_exhaust(&ledger, true);
    const uint64_t before = work_of(service);
    while (fired < MANY / 4) {
        alarm.now = time_max(alarm.now, alarm.setting);
        CHECK(alarm.now <= HOUR + TICK_MS(1100));
        CHECK(tick_poll(service, 1000) >= 0);
        while (host_pool_run_one(&pool)) {
        }
    }
    CHECK_BETWEEN(work_of(service) - before, MANY / 4, 20 * MANY / 4);
    service_close(service);
}

TEST(bounds, timers_keep_time_at_a_constant_cost_each_with_no_memory) {
    for (int i = 0; i < 4 * QUEUES; i++) {
        test_case("case %d", i);
        fire_without_memory(i % QUEUES, i / QUEUES % 2, i < 2 * QUEUES);
    }
}

static void count_release(void *released, tick_end why) {
    CHECK_EQ(why, TICK_END_CANCELLED);
    ++*(int *)released;
}

ALARM_TEST(bounds, a_large_group_that_fires_is_swept_in_slices) {
    int released = 0;
    tick_timer group;
    CHECK_OK(tick_schedule(service, &(tick_spec){.when = 1, .flags = TICK_GROUP}, &group));
    start_many(service, MANY,
               (tick_spec){never_fires, &released, count_release, .when = HOUR, .parent = group},
               0);
    alarm->now = 1;
    while (released < MANY) {
        const int before = released;
        CHECK(alarm->setting <= alarm->now && tick_poll(service, 0) >= 0);
        CHECK_BETWEEN(released - before, 1, PASS_BUDGET);
    }
}

ALARM_TEST(bounds, sweeping_keeps_pace_with_small_groups_that_fire) {
    for (int turn = 0; turn < 20; turn++) {
        for (int i = 0; i < 100; i++) {
            tick_timer group;
            CHECK_OK(tick_schedule(service, &(tick_spec){.flags = TICK_GROUP}, &group));
            start_many(service, 5, (tick_spec){never_fires, .when = HOUR, .parent = group}, 0);
        }
        CHECK_EQ(tick_poll(service, 0), 100);
        CHECK_EQ(service_stats(service).live, 0);
    }
    CHECK_EQ(alarm->setting, TICK_NEVER);
}

MANUAL_TEST(bounds, a_gathering_that_spans_a_step_back_finds_no_later_arming_due) {
    CHECK_OK(tick_set_wall_clock(service, HOUR));
    START(service, .when = 2 * HOUR, .flags = TICK_WALL_CLOCK | TICK_ABSOLUTE);
    CHECK_EQ(tick_poll(service, 0), 0);
    start_many(service, CROWD, (tick_spec){.callback = do_nothing}, 0);
    CHECK_EQ(tick_poll(service, 1), 0);
    CHECK(service->core.queues.gathering != 0);
    CHECK_OK(tick_set_wall_clock(service, 0));
    const struct probe *later = START(service, .when = TICK_S(10), .flags = TICK_WALL_CLOCK);
    while (service_stats(service).fired < CROWD) {
        CHECK(tick_poll(service, 64) >= 0);
    }
    CHECK_EQ(later->started, 0);
}
