/* What holds of all the timers together: at rest, after the destroy, and in their history. */
#include "tests/schedule/timers.h"

#include "tests/schedule/caps.h"
#include "tests/schedule/drains.h"
#include "tests/schedule/history.h"
#include "tests/schedule/waits.h"

void timers_reset(const struct script *script) {
    run = (struct record){.script = script,
                          .letters = heap_allocate_lasting(sizeof *run.letters, sizeof(int))};
    drains_reset();
    waits_reset();
}

void timers_await_next_firing(tick_ns limit) {
    block(&run.firings, limit);
}

void timers_check_rest(void) {
    uint64_t accepted = (uint64_t)run.churn.started;
    uint32_t live = 0;
    uint64_t pending = 0;
    for (EACH_TIMER(timer)) {
        tick_info info;
        accepted += timer->accepted;
        pending += tick_is_pending(run.service, timer->handle, NULL);
        if (tick_inspect(run.service, timer->handle, &info) == 0) {
            live |= timer->bit;
        } else if (timer->accepted) {
            expect_gone(timer);
        }
    }
    REQUIRE(run.stopping || run.churn.started == run.churn.fired + run.churn.prevented,
            "a timer both fired and was prevented, or neither");
    const int fired = run.firings + run.expiries + run.churn.fired;
    tick_stats stats;
    REQUIRE(tick_get_stats(run.service, &stats) == 0 && stats.scheduled == accepted &&
                stats.fired == (uint64_t)fired &&
                stats.live == (uint64_t)__builtin_popcount(live) && stats.pending == pending &&
                stats.running == 0 && stats.backlog == 0,
            "the figures are wrong at rest");
    caps_check_rest(live);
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
