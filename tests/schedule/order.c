/* The header's sentences on order, for the timers whose arming is known. */
#include "tests/schedule/order.h"

#include "tests/schedule/host.h"

static bool share_lane(const struct timer *a, const struct timer *b) {
    return a->spec.lane != 0 && a->spec.lane == b->spec.lane;
}

/* Lack of memory may delay a timer, and does so in one of the queues at a time. */
static bool urgent_goes_first(void) {
    return run.script->scenario->resources == NEVER_REFUSED;
}

static bool keep_deadline_order(const struct timer *first, const struct timer *second) {
    const enum pool pool = run.script->pool;
    if (timer_is(first, TICK_URGENT) != timer_is(second, TICK_URGENT)) {
        return pool == NO_WORKERS && timer_is(first, TICK_URGENT) && urgent_goes_first();
    }
    const uint64_t apart = TICK_DIRECT | TICK_URGENT;
    return pool == NO_WORKERS || share_lane(first, second) ||
           (pool == ONE_WORKER && !timer_is(first, apart) && !timer_is(second, apart));
}

/* Short of memory, a trigger may lose its place. */
static bool keeps_post_order(const struct timer *timer) {
    return timer_is(timer, TICK_POSTED) ? timer->calls_begun == 0
                                        : timer_is_fresh_work(timer) && timer->undisturbed &&
                                              run.script->scenario->resources == NEVER_REFUSED;
}

/* Whether `other`, which is undisturbed, must start before `timer` does for `deadline`. */
static bool comes_first(const struct timer *other, const struct timer *timer, tick_ns deadline) {
    const bool armed_first =
        other->arming.thread == timer->arming.thread && other->arming.rank < timer->arming.rank;
    if (other->arming.is_post || timer_is(timer, TICK_POSTED) || timer->triggerers != 0) {
        return other->arming.is_post && keeps_post_order(other) && keeps_post_order(timer) &&
               armed_first && share_lane(other, timer) &&
               (timer_is(other, TICK_URGENT) == timer_is(timer, TICK_URGENT) ||
                (timer_is(other, TICK_URGENT) && urgent_goes_first()));
    }
    return other->arming.deadline < deadline + (timer->undisturbed && armed_first) &&
           other->arming.made_at < deadline && keep_deadline_order(other, timer);
}

void order_check(const struct timer *timer, tick_ns deadline) {
    const int submitted_already = run.script->pool == HOST_THREADS;
    for (EACH_TIMER(other)) {
        if (other == timer || !other->undisturbed || run.stopping) {
            continue;
        }
        REQUIRE(!comes_first(other, timer, deadline), "timer %#x overtook timer %#x", timer->bit,
                other->bit);
        if (other->overdue && share_lane(other, timer) && !timer_is(timer, TICK_URGENT)) {
            REQUIRE(other->overtaken++ < submitted_already,
                    "urgent timer %#x waits in its lane for timer %#x", other->bit, timer->bit);
        }
    }
}

/* A lone worker keeps the order of all its timers, so it may wait for the urgent thread's lane. */
uint32_t order_note_idle(void) {
    int idle_workers = host_capacity();
    bool urgent_thread_is_idle = run.script->pool & OWN_POOL;
    for (EACH_TIMER(timer)) {
        if (timer->blocked && timer_is(timer, TICK_DIRECT)) {
            return 0;
        }
        if (timer->blocked) {
            urgent_thread_is_idle &= !timer->on_urgent_thread;
            idle_workers -= !timer->on_urgent_thread ||
                            (run.script->pool == ONE_WORKER && timer->spec.lane != 0);
        }
    }
    uint32_t unhindered = 0;
    for (EACH_TIMER(timer)) {
        const bool is_urgent = timer_is(timer, TICK_URGENT);
        const bool has_thread = idle_workers > 0 || (is_urgent && urgent_thread_is_idle);
        unhindered |= has_thread && !run.lane_is_busy[timer->spec.lane] ? timer->bit : 0;
        timer->overdue |=
            is_urgent && urgent_goes_first() && timer->undisturbed &&
            timer->arming.deadline <= now &&
            (has_thread || (run.script->pool & (TWO_WORKERS | THREE_WORKERS | HOST_THREADS)));
    }
    return unhindered;
}
