/* What only some timers need, kept beside their slots, and the arithmetic of their deadlines. */
#ifndef TIMER_SLOT_OPTIONS_H
#define TIMER_SLOT_OPTIONS_H

#include <tickpool.h>

#include <stdalign.h>
#include <stdatomic.h>

/* Guarded by its slot's lock, and meaningful while that has SLOT_OPTIONS. */
struct options {
    /* With 32-bit pointers too the struct takes 64 bytes, so a block's options fill whole pages. */
    alignas(16) tick_callback callback;
    void (*release)(void *arg, tick_end why);
    _Atomic int64_t period; /* The latest that was not 0. The driver also reads it, as a hint. */
    int64_t jitter;
    int64_t leeway;
    _Atomic uint64_t lane; /* Also read for an entry, which is dead if this has changed. */
    int64_t nominal;       /* The deadline before jitter. */
    uint32_t random;       /* Each timer draws its own series, whichever thread repeats it. */
    bool repeats : 1, fixed_delay : 1, catch_up : 1, ignores_leeway : 1;
    bool is_exact : 1; /* Jitter does not apply to this deadline. */
};

/* Whether a plain slot would not do for this timer. */
static inline bool options_needed(const tick_spec *spec) {
    const uint64_t repeat_flags = spec->flags & (TICK_FIXED_DELAY | TICK_CATCH_UP);
    return (spec->period | spec->jitter | spec->leeway) != 0 || (spec->lane | repeat_flags) != 0;
}

static inline int64_t options_period(const struct options *options) {
    return atomic_load_explicit(&options->period, memory_order_relaxed);
}

void options_init(struct options *options, const tick_spec *spec, uint64_t random);

void options_set_period(struct options *options, int64_t period);

/* Takes a new deadline, and returns when to fire once jitter and leeway are applied. */
int64_t options_set_deadline(struct options *options, int64_t nominal, uint64_t seed);

/* Takes a new deadline to which neither applies. */
static inline void options_set_exact(struct options *options, int64_t deadline) {
    options->nominal = deadline;
    options->is_exact = true;
}

/* The deadline that users see: with jitter, before leeway. */
int64_t options_due(const struct options *options, uint64_t seed);

/* For a repeating timer that fires at `now`: the next deadline, and the periods merged. */
int64_t options_next(const struct options *options, int64_t now, uint64_t *missed);

#endif
