/* Works out deadlines from a timer's period, jitter and leeway. */
#include "timer/slot/options.h"

#include "platform/clock.h"

void options_set_period(struct options *options, int64_t period) {
    options->repeats = period != 0;
    if (period != 0) {
        atomic_store_explicit(&options->period, period, memory_order_relaxed);
    }
}

/* Rounds the deadline up to a multiple of the largest power of two that fits in the leeway. The
 * multiples of different powers coincide, so timers with different leeways share deadlines too. */
static int64_t leeway_apply(int64_t deadline, int64_t leeway) {
    const int64_t grid = INT64_C(1) << bit_highest((uint64_t)leeway);
    const int64_t beyond = time_add(deadline, grid - 1);
    return beyond == TIME_NEVER ? deadline : beyond & -grid;
}

int64_t options_due(const struct options *options, uint64_t seed) {
    if (options->jitter == 0 || options->is_exact) {
        return options->nominal;
    }
    const uint64_t draw = random_mix(seed + options->random) % ((uint64_t)options->jitter + 1);
    return time_add(options->nominal, (int64_t)draw);
}

int64_t options_set_deadline(struct options *options, int64_t nominal, uint64_t seed) {
    options->nominal = nominal;
    options->is_exact = false;
    options->random++;
    const int64_t due = options_due(options, seed);
    return options->leeway != 0 && !options->ignores_leeway ? leeway_apply(due, options->leeway)
                                                            : due;
}

int64_t options_next(const struct options *options, int64_t now, uint64_t *missed) {
    if (options->fixed_delay) {
        return TIME_NEVER; /* The next deadline is not known until the callback returns. */
    }
    const uint64_t period = (uint64_t)options_period(options);
    *missed = options->catch_up ? 0 : time_between(options->nominal, now) / period;
    /* The sum is unsigned, because the missed periods together may exceed INT64_MAX. The result
     * fits, since the last missed period does not end after `now`. */
    return time_add((int64_t)((uint64_t)options->nominal + *missed * period), (int64_t)period);
}
