/* Drawing a script from a scenario. */
#include "tests/schedule/script.h"

#include "tests/schedule/machine/random.h"

#define DRAW(random, choices) (choices)[random_below(random, COUNT_OF(choices))]

static void unused_release(void *arg, tick_end why) {
    (void)arg;
    (void)why;
}

static tick_spec spec_draw(uint64_t *random, uint32_t allowed) {
    /* Past, equal, in one tick of the wheel, in neighbouring ones, and beyond a slot's lead. */
    static const tick_ns deadlines[] = {0,           BEAT,        BEAT,      BEAT,
                                        BEAT + 100,  2 * BEAT,    2 * BEAT,  3 * BEAT,
                                        TICK_MS(12), TICK_S(200), TICK_NEVER};
    const uint32_t traits = allowed & random_below(random, UINT32_MAX);
    tick_spec spec = {.when = DRAW(random, deadlines), .flags = TICK_ABSOLUTE};
    spec.release = traits & WITH_RELEASE ? unused_release : NULL;
    spec.period = traits & REPEATING ? BEAT : 0;
    spec.lane = traits & IN_LANE ? 1 + random_below(random, 1 + random_below(random, 4)) : 0;
    spec.flags |= traits & REUSABLE ? TICK_REUSABLE : 0;
    spec.flags |= traits & DISARMED && random_below(random, 2) ? TICK_DISARMED : 0;
    spec.flags |= traits & FIXED_DELAY ? TICK_FIXED_DELAY : 0;
    spec.flags |= traits & DIRECT && spec.lane == 0 ? TICK_DIRECT : 0;
    return spec;
}

static struct line line_draw(uint64_t *random, const struct scenario *scenario, uint32_t actions) {
    static const tick_ns instants[] = {0, 0, 0, BEAT, BEAT, 2 * BEAT};
    static const tick_ns timeouts[] = {TICK_NEVER, TICK_NEVER, 0, BEAT / 2};
    static const unsigned conditions[] = {TICK_IF_PENDING, TICK_IF_EARLIER, TICK_IF_LATER,
                                          TICK_IF_PENDING | TICK_IF_LATER};
    struct line line = {.action = random_member(random, actions)};
    line.not_before = DRAW(random, instants);
    line.awaits_callback = random_below(random, 3) == 0;
    line.target = random_below(random, UINT32_MAX);
    line.spec = spec_draw(random, scenario->traits);
    line.conditions = line.action == RESET_IF ? DRAW(random, conditions) : 0;
    line.timeout = DRAW(random, timeouts);
    line.variant = random_below(random, 3) != 0;
    return line;
}

void script_draw(struct script *script, const struct scenario *scenario, uint64_t seed) {
    uint64_t state = random_mix(seed + 1);
    uint64_t *random = &state;
    *script = (struct script){.scenario = scenario};
    script->driver = random_member(random, scenario->drivers);
    script->pool = random_member(random, scenario->pools);
    script->queue = random_below(random, TICK_QUEUE_HASHED + 1);
    script->poll_limit = random_below(random, 3);
    script->refusal_odds = 1U << random_below(random, 4);
    const int timers = scenario->timers - (int)random_below(random, (scenario->timers + 1) / 2);
    for (int i = 0; i < timers; i++) {
        script->prelude[i] = line_draw(random, scenario, START);
    }
    for (int actor = 0; actor < scenario->actors; actor++) {
        for (int i = (int)random_below(random, LINES_MOST); i < LINES_MOST; i++) {
            script->actors[actor][i] = line_draw(random, scenario, scenario->actions);
        }
    }
    for (int i = 0; i < LINES_MOST; i++) {
        if (random_below(random, 4) != 0) {
            script->callbacks[i] = line_draw(random, scenario, scenario->callback_actions);
        }
    }
    if (scenario->ending == AFTER_CALLBACK) {
        script->actors[0][0] = line_draw(random, scenario, START);
        script->actors[0][0].spec.when = random_below(random, 2) * BEAT;
    }
}
