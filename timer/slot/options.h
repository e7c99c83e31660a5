/* Options are the fields that only some timers need, and are kept in an array beside the slots.
 * This file also declares the arithmetic of those timers' deadlines. */
#ifndef TIMER_SLOT_OPTIONS_H
#define TIMER_SLOT_OPTIONS_H

#include <tickpool.h>

#include <stdalign.h>
#include <stdatomic.h>

#include "platform/compiler.h"
#include "platform/random.h"

/* A timer's options are guarded by its slot's lock, and are meaningful while the slot has
 * SLOT_OPTIONS. */
struct options {
    /* The alignment makes the struct take 64 bytes with 32-bit pointers too, so that the options of
     * a block of slots (see table.h) fill whole pages. */
    alignas(16) tick_callback callback;
    void (*release)(void *arg, tick_end why);
    /* The latest period that was not 0. The driver also reads it without the lock, as a hint. */
    _Atomic int64_t period;
    int64_t jitter;
    int64_t leeway;
    /* The driver also reads the lane without the lock, when it hands out an entry. If the lane has
     * changed by then, the slot has a new timer and the entry is stale. */
    _Atomic uint64_t lane;
    int64_t nominal; /* The deadline before jitter and leeway are applied. */
    /* The state from which jitter is drawn. Each timer has its own, so that its series of draws
     * does not depend on which thread repeats it. */
    uint32_t random;
    bool repeats : 1, fixed_delay : 1, catch_up : 1, ignores_leeway : 1;
    bool is_exact : 1; /* Jitter does not apply to the current deadline. */
};

/* Returns whether the spec asks for anything that only `struct options` can hold. */
static inline bool options_needed(const tick_spec *spec) {
    const uint64_t repeat_flags = spec->flags & (TICK_FIXED_DELAY | TICK_CATCH_UP);
    return (spec->period | spec->jitter | spec->leeway) != 0 || (spec->lane | repeat_flags) != 0;
}

static inline int64_t options_period(const struct options *options) {
    return atomic_load_explicit(&options->period, memory_order_relaxed);
}

/* This function is inline so that a caller's spec need never be built in memory. */
HOT void options_init(struct options *options, const tick_spec *spec, uint64_t random) {
    options->callback = spec->callback;
    options->release = spec->release;
    atomic_store_explicit(&options->period, spec->period, memory_order_relaxed);
    options->jitter = spec->jitter;
    options->leeway = spec->leeway;
    atomic_store_explicit(&options->lane, spec->lane, memory_order_relaxed);
    options->random = (uint32_t)random_mix(random);
    options->repeats = spec->period != 0;
    options->fixed_delay = (spec->flags & TICK_FIXED_DELAY) != 0;
    options->catch_up = (spec->flags & TICK_CATCH_UP) != 0;
    options->ignores_leeway = options->is_exact = false;
}

void options_set_period(struct options *options, int64_t period);

/* Stores `nominal` as the new deadline, and returns when to fire once jitter and leeway are
 * applied. */
int64_t options_set_deadline(struct options *options, int64_t nominal, uint64_t seed);

/* Stores a new deadline to which neither jitter nor leeway applies. */
static inline void options_set_exact(struct options *options, int64_t deadline) {
    options->nominal = deadline;
    options->is_exact = true;
}

/* Returns the deadline that users see, which includes jitter but not leeway. */
int64_t options_due(const struct options *options, uint64_t seed);

/* Returns the next deadline of a repeating timer that fires at `now`, and sets *missed to the
 * number of periods that were merged into this firing. For a fixed delay it returns TIME_NEVER, and
 * leaves *missed alone. */
int64_t options_next(const struct options *options, int64_t now, uint64_t *missed);

#endif
