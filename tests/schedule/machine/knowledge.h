/* What each thread knows of the others' past, in vector clocks. */
#ifndef TESTS_SCHEDULE_MACHINE_KNOWLEDGE_H
#define TESTS_SCHEDULE_MACHINE_KNOWLEDGE_H

#include "tests/schedule/machine/scheduler.h"

/* For fences, the sequentially consistent stores of all threads are those of one more thread. */
enum { ALL_THREADS = THREADS_MOST, CLOCKS = 16 };
_Static_assert(ALL_THREADS < CLOCKS, "each thread has a clock");

/* A moment of each thread. A thread begins a new one whenever it passes on what it knows. */
struct moments {
    int16_t of[CLOCKS];
};

struct knowledge {
    struct moments happened; /* C11's happens-before, by which data races are judged. */
    struct moments visible;  /* No earlier. Loads cannot miss the accesses up to these. */
    struct moments ordered;  /* See total_order.h. */
};

extern struct knowledge known_by[THREADS_MOST];

static inline void moments_merge(struct moments *restrict into,
                                 const struct moments *restrict from) {
    for (int i = 0; i < CLOCKS; i++) {
        into->of[i] = (int16_t)(into->of[i] > from->of[i] ? into->of[i] : from->of[i]);
    }
}

/* Whether any of the first moments comes after its counterpart. */
static inline bool moments_exceed(const struct moments *first, const struct moments *second) {
    int16_t exceeds = 0;
    for (int i = 0; i < CLOCKS; i++) {
        exceeds = (int16_t)(exceeds | (first->of[i] > second->of[i]));
    }
    return exceeds != 0;
}

static inline void knowledge_merge(struct knowledge *into, const struct knowledge *from) {
    moments_merge(&into->happened, &from->happened);
    moments_merge(&into->visible, &from->visible);
    moments_merge(&into->ordered, &from->ordered);
}

static inline int16_t moment_now(void) {
    return known_by[this_thread].happened.of[this_thread];
}

/* Forgets every thread. */
void knowledge_reset(void);

/* What precedes a release happens before what follows a later acquire of the same knowledge. */
void knowledge_release(struct knowledge *into);

static inline void knowledge_acquire(const struct knowledge *from) {
    knowledge_merge(&known_by[this_thread], from);
}

/* The same pair without happens-before, so that it hides no data race. */
void knowledge_show(struct knowledge *into);
void knowledge_see(const struct knowledge *from);

void knowledge_fork(int child);

#endif
