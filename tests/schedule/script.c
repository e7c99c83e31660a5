/* Drawing a script from a scenario. */
#include "tests/schedule/script.h"

#include <string.h>

#include "tests/schedule/machine/random.h"

#define DRAW(random, choices) (choices)[random_below(random, COUNT_OF(choices))]

static void unused_release(void *arg, tick_end why) {
    (void)arg;
    (void)why;
}

static void unused_callback(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
}

/* Leaves out those that do not go with others. Only its release shows that a group with no callback
 * has fired. */
static uint32_t traits_draw(uint64_t *random, uint32_t allowed, uint32_t required) {
    uint32_t traits = (allowed & random_below(random, UINT32_MAX)) | required;
    traits &= traits & GROUP ? ~(uint32_t)POSTED : ~(uint32_t)NO_CALLBACK;
    traits &= traits & POSTED ? POSTED | URGENT | IN_LANE | WITH_RELEASE : UINT32_MAX;
    traits &= traits & (IN_LANE | URGENT) ? ~(uint32_t)DIRECT : UINT32_MAX;
    return traits & NO_CALLBACK ? traits | WITH_RELEASE : traits;
}

static tick_spec spec_draw(uint64_t *random, const struct scenario *scenario, uint32_t required) {
    /* Past, equal, in one tick of the wheel, in neighbouring ones, and beyond an entry's offset. */
    static const tick_ns deadlines[] = {0,           BEAT,        BEAT,      BEAT,
                                        BEAT + 100,  2 * BEAT,    2 * BEAT,  3 * BEAT,
                                        TICK_MS(12), TICK_S(200), TICK_NEVER};
    static const tick_ns crowded[] = {0, BEAT, BEAT, BEAT + 100, TICK_MS(12), 2 * BEAT};
    static const struct {
        uint32_t trait;
        uint64_t flag;
    } flags[] = {{REUSABLE, TICK_REUSABLE}, {FIXED_DELAY, TICK_FIXED_DELAY}, {DIRECT, TICK_DIRECT},
                 {URGENT, TICK_URGENT},     {POSTED, TICK_POSTED},           {GROUP, TICK_GROUP}};
    if (scenario->crowded && random_below(random, 4) != 0) {
        required |= scenario->traits & IN_LANE;
    }
    const uint32_t traits = traits_draw(random, scenario->traits, required);
    tick_spec spec = {.callback = traits & NO_CALLBACK ? NULL : unused_callback,
                      .release = traits & WITH_RELEASE ? unused_release : NULL,
                      .period = traits & REPEATING ? BEAT : 0};
    if (!(traits & POSTED)) {
        spec.when = scenario->crowded ? DRAW(random, crowded) : DRAW(random, deadlines);
        spec.when = scenario->tied ? BEAT + random_below(random, 2) : spec.when;
        spec.flags = TICK_ABSOLUTE;
    }
    if (traits & IN_LANE) {
        spec.lane = 1 + random_below(random, 1 + random_below(random, scenario->crowded ? 2 : 4));
    }
    spec.flags |= traits & DISARMED && random_below(random, 2) ? TICK_DISARMED : 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        spec.flags |= traits & flags[i].trait ? flags[i].flag : 0;
    }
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
    line.spec = spec_draw(random, scenario, 0);
    line.has_parent = (scenario->traits & GROUP) && random_below(random, 4) != 0;
    line.conditions = line.action == RESET_IF ? DRAW(random, conditions) : 0;
    if (line.action == VAIN_RESET) {
        line.conditions = TICK_IF_PENDING | TICK_IF_EARLIER;
        line.spec.when = TICK_NEVER;
        line.not_before = BEAT;
        line.awaits_callback = false;
    }
    line.timeout = DRAW(random, timeouts);
    line.until = random_below(random, 4) * BEAT;
    line.asks_if_prevented = random_below(random, 4) != 0;
    line.variant = random_below(random, 3) != 0;
    return line;
}

/* The one actor starts a timer, and makes at most one more call. */
static void last_calls_draw(struct script *script, uint64_t *random) {
    struct line *lines = script->actors[0];
    memset(lines, 0, sizeof script->actors[0]);
    lines[0] = line_draw(random, script->scenario, START);
    lines[0].spec.when = random_below(random, 2) * BEAT;
    lines[1] = line_draw(random, script->scenario, script->scenario->actions);
    lines[1].awaits_callback = lines[1].action != FOR_EACH;
}

void script_draw(struct script *script, const struct scenario *scenario, uint64_t seed) {
    uint64_t state = random_mix(seed + 1);
    uint64_t *random = &state;
    *script = (struct script){.scenario = scenario};
    script->driver = random_member(random, scenario->drivers);
    script->pool = random_member(random, script->driver & (ON_POLL | ON_ALARM)
                                             ? scenario->pools
                                             : scenario->pools & ~(uint32_t)POLLERS);
    script->queue = random_below(random, TICK_QUEUE_HASHED + 1);
    script->poll_limit = random_below(random, 3);
    if (scenario->capped) {
        script->max_posts = random_below(random, 3);
        script->max_timers =
            script->max_posts == 0 || random_below(random, 2) ? 1 + random_below(random, 3) : 0;
    }
    script->callback_count = random_below(random, 2) ? 1 : 3;
    script->refusal_odds = 1U << random_below(random, 4);
    const int timers = scenario->timers - (int)random_below(random, (scenario->timers + 1) / 2);
    for (int i = 0; i < timers; i++) {
        script->prelude[i] = line_draw(random, scenario, START);
    }
    if (scenario->traits & GROUP) {
        script->prelude[0].spec = spec_draw(random, scenario, GROUP);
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
    if (scenario->ending == AFTER_CALLBACK || scenario->ending == DURING_CALL) {
        last_calls_draw(script, random);
    }
}
