/* A figure is a count that is changed under its owner's lock, and may be read without the lock. The
 * accesses are relaxed, since a figure publishes nothing. */
#ifndef TIMER_SLOT_FIGURE_H
#define TIMER_SLOT_FIGURE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t figure_of(const _Atomic size_t *figure) {
    return atomic_load_explicit(figure, memory_order_relaxed);
}

static inline void figure_add_locked(_Atomic size_t *figure, int64_t change) {
    atomic_store_explicit(figure, figure_of(figure) + (size_t)change, memory_order_relaxed);
}

#endif
