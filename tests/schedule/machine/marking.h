/* Comes before each of the library's files, and makes each atomic operation there a site: it lists
 * itself, and asks at run time which ordering it has. For gcc's <stdatomic.h>, which defines the
 * other operations by these. */
#ifndef TESTS_SCHEDULE_MACHINE_MARKING_H
#define TESTS_SCHEDULE_MACHINE_MARKING_H

#include <stdatomic.h>

#include "tests/schedule/machine/sites.h"

/* An ordering that is a variable counts as one that is not relaxed. */
#define SITE(operation, object, order)                                                             \
    (__builtin_constant_p(order) && (order) == __ATOMIC_RELAXED ? __ATOMIC_RELAXED : ({            \
        static struct site site_ __attribute__((section("sites"), aligned(SITE_ALIGNMENT))) = {    \
            __FILE__, __func__, operation, #object, __LINE__, false};                              \
        site_order(&site_, order);                                                                 \
    }))

#define SITE_COMPARE(object, expected, value, is_weak, order, failure_order)                       \
    ({                                                                                             \
        const int order_ = SITE("cas", object, order);                                             \
        __atomic_compare_exchange_n(object, expected, value, is_weak, order_,                      \
                                    order_ == __ATOMIC_RELAXED ? order_ : (failure_order));        \
    })

#undef atomic_thread_fence
#undef atomic_load_explicit
#undef atomic_store_explicit
#undef atomic_exchange_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_compare_exchange_weak_explicit
#undef atomic_fetch_add
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_or
#undef atomic_fetch_or_explicit
#undef atomic_fetch_and
#undef atomic_fetch_and_explicit

#define atomic_thread_fence(order) __atomic_thread_fence(SITE("fence", thread, order))
#define atomic_load_explicit(p, order) __atomic_load_n(p, SITE("load", p, order))
#define atomic_store_explicit(p, v, order) __atomic_store_n(p, v, SITE("store", p, order))
#define atomic_exchange_explicit(p, v, order)                                                      \
    ({ __atomic_exchange_n(p, v, SITE("exchange", p, order)); })
#define atomic_compare_exchange_strong_explicit(p, e, v, s, f) SITE_COMPARE(p, e, v, false, s, f)
#define atomic_compare_exchange_weak_explicit(p, e, v, s, f) SITE_COMPARE(p, e, v, true, s, f)
#define atomic_fetch_add_explicit(p, v, order) __atomic_fetch_add(p, v, SITE("add", p, order))
#define atomic_fetch_sub_explicit(p, v, order) __atomic_fetch_sub(p, v, SITE("sub", p, order))
#define atomic_fetch_or_explicit(p, v, order) __atomic_fetch_or(p, v, SITE("or", p, order))
#define atomic_fetch_and_explicit(p, v, order) __atomic_fetch_and(p, v, SITE("and", p, order))
#define atomic_fetch_add(p, v) atomic_fetch_add_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_fetch_sub(p, v) atomic_fetch_sub_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_fetch_or(p, v) atomic_fetch_or_explicit(p, v, __ATOMIC_SEQ_CST)
#define atomic_fetch_and(p, v) atomic_fetch_and_explicit(p, v, __ATOMIC_SEQ_CST)

#endif
