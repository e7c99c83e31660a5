/* A cap spans the families of timers, so it is checked by bounds and not in their histories. */
#include "tests/schedule/caps.h"

static bool is_under_post_cap(const struct timer *timer) {
    return timer_is(timer, TICK_POSTED) && run.script->max_posts != 0;
}

static uint32_t timers_under(bool post_cap) {
    uint32_t timers = 0;
    for (EACH_TIMER(timer)) {
        timers |= is_under_post_cap(timer) == post_cap ? timer->bit : 0;
    }
    return timers;
}

static size_t count_of(uint32_t timers) {
    return (size_t)__builtin_popcount(timers);
}

struct census caps_count(const struct timer *timer) {
    struct census census = {0};
    for (EACH_TIMER(other)) {
        census.surely_live |= other->undisturbed && !run.stopping ? other->bit : 0;
        census.surely_gone |= other->data == NULL || other == timer ? other->bit : 0;
    }
    return census;
}

void caps_check(const struct timer *timer, struct census before, int error) {
    const size_t cap = is_under_post_cap(timer) ? run.script->max_posts : run.script->max_timers;
    const uint32_t rivals = timers_under(is_under_post_cap(timer));
    const size_t least = count_of(rivals & before.surely_live & caps_count(timer).surely_live);
    const size_t most = count_of(rivals & ~before.surely_gone);
    REQUIRE(error != -EAGAIN || (cap != 0 && most >= cap), "-EAGAIN under the cap");
    REQUIRE(error != 0 || cap == 0 || least < cap, "timer %#x is over the cap", timer->bit);
}

static void nothing(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
}

/* A post may end at any moment, so only the first one says anything. */
void caps_check_rest(uint32_t live) {
    const struct script *script = run.script;
    if (run.stopping) {
        return;
    }
    for (size_t held = count_of(live & timers_under(false));
         script->max_timers != 0 && held <= script->max_timers; held++) {
        const int error = tick_at(run.service, TICK_NEVER, nothing, NULL, NULL);
        REQUIRE(error == (held < script->max_timers ? 0 : -EAGAIN),
                "a start beside %zu timers returned %d", held, error);
    }
    if (script->max_posts != 0) {
        const size_t held = count_of(live & timers_under(true));
        const int error = tick_post(run.service, 0, nothing, NULL, NULL);
        REQUIRE(error == (held < script->max_posts ? 0 : -EAGAIN),
                "a post beside %zu others returned %d", held, error);
    }
}
