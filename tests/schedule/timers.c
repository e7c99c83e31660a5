/* What holds of all the timers together: at rest, after the destroy, and in their history. */
#include "tests/schedule/timers.h"

#include "tests/schedule/drains.h"
#include "tests/schedule/history.h"

void timers_reset(const struct script *script, tick_service *service) {
    run = (struct record){.script = script, .service = service};
    drains_reset();
    for (int lane = 0; lane < LANES; lane++) {
        run.lanes[lane] = heap_allocate(sizeof(int), sizeof(int));
    }
}

void timers_await_firing(void) {
    while (run.firings == 0) {
        block(&run.fired, TICK_NEVER);
    }
    knowledge_acquire(&run.fired);
}

void timers_await_next_firing(tick_ns limit) {
    block(&run.fired, limit);
}

void timers_check_rest(void) {
    uint64_t accepted = (uint64_t)run.churn.started;
    uint64_t live = 0;
    uint64_t pending = 0;
    for (EACH_TIMER(timer)) {
        tick_info info;
        accepted += timer->accepted;
        pending += tick_is_pending(run.service, timer->handle, NULL);
        if (tick_inspect(run.service, timer->handle, &info) == 0) {
            live++;
        } else if (timer->accepted) {
            expect_gone(timer);
        }
    }
    REQUIRE(run.stopping || run.churn.started == run.churn.fired + run.churn.prevented,
            "a timer both fired and was prevented, or neither");
    const int fired = run.firings + run.expiries + run.churn.fired;
    tick_stats stats;
    REQUIRE(tick_get_stats(run.service, &stats) == 0 && stats.scheduled == accepted &&
                stats.fired == (uint64_t)fired && stats.live == live && stats.pending == pending &&
                stats.running == 0 && stats.backlog == 0,
            "the figures are wrong at rest");
}

void timers_destroy_service(void) {
    run.stopping = true;
    struct event *event = history_begin((struct event){.kind = EVENT_STOP, .timers = ALL_TIMERS});
    const int error = tick_service_destroy(run.service);
    history_end(event, error);
    REQUIRE(error == 0, "destroy returned %d", error);
    for (int i = 0; i < run.count; i++) {
        if (run.timers[i].accepted || run.timers[i].firings > 0) {
            expect_gone(&run.timers[i]);
        }
    }
    for (int lane = 0; lane < LANES; lane++) {
        heap_free(run.lanes[lane], sizeof(int));
    }
}

void timers_check(void) {
    for (EACH_TIMER(root)) {
        uint32_t family = root->bit;
        for (EACH_TIMER(timer)) {
            family |= timer->ancestors & root->bit ? timer->bit : 0;
        }
        if (root->ancestors == 0) {
            history_check(family);
        }
    }
}
