/* The table of timers: ids, holds and marks. */
#include "posix/table.h"

#include <stdlib.h>

enum { INDEX_BITS = 20, SERIAL_BITS = 32, CHUNK_TIMERS = 1024, WORD_BITS = 64 };

/* An id is this tag, a serial number and an index. Those of glibc are small numbers, negative ones,
 * or addresses, which lie below the tag. */
#define ID_TAG (UINT64_C(1) << (INDEX_BITS + SERIAL_BITS))
_Static_assert(sizeof(timer_t) == sizeof(uint64_t), "An id needs 64 bits.");
_Static_assert(TABLE_MAX_TIMERS == 1 << INDEX_BITS, "An id has room for every index.");

/* A state is the serial number, above this flag, above the count of holds. */
#define STATE_PUBLISHED (UINT64_C(1) << 31)
#define STATE_SERIAL_SHIFT 32

static pthread_mutex_t take_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t last_serial;  /* Guarded by take_lock. A child goes on from its parent's. */
static _Atomic uint32_t used; /* Written under take_lock. It publishes the timers below it. */
static struct timer *chunks[TABLE_MAX_TIMERS / CHUNK_TIMERS]; /* Written under take_lock. */
static struct timer *_Atomic first_free; /* Anyone pushes; a pop needs take_lock. */

/* A bit for each timer, and a bit for each word of those. Unlike a queue, this has no state that
 * an interrupted caller leaves half changed for others. */
static _Atomic uint64_t marks[TABLE_MAX_TIMERS / WORD_BITS];
static _Atomic uint64_t marked_words[TABLE_MAX_TIMERS / WORD_BITS / WORD_BITS];

static struct timer *timer_at(uint32_t index) {
    return &chunks[index / CHUNK_TIMERS][index % CHUNK_TIMERS];
}

static struct timer *free_pop_locked(void) {
    struct timer *timer = atomic_load(&first_free);
    while (timer != NULL && !atomic_compare_exchange_weak(&first_free, &timer, timer->next_free)) {
    }
    return timer;
}

static int table_extend_locked(struct timer **added) {
    const uint32_t index = atomic_load(&used);
    if (index == TABLE_MAX_TIMERS) {
        return -EAGAIN;
    }
    struct timer **chunk = &chunks[index / CHUNK_TIMERS];
    if (*chunk == NULL) {
        *chunk = calloc(CHUNK_TIMERS, sizeof **chunk);
        if (*chunk == NULL) {
            return -ENOMEM;
        }
    }
    *added = timer_at(index);
    **added = (struct timer){.index = index, .lock = PTHREAD_MUTEX_INITIALIZER};
    atomic_store(&used, index + 1);
    return 0;
}

/* Holds the timer at an index if it is published, and `serial` is null or points to its own. */
static struct timer *hold_at(uint32_t index, const uint32_t *serial) {
    if (index >= atomic_load(&used)) {
        return NULL;
    }
    struct timer *timer = timer_at(index);
    uint64_t state = atomic_load(&timer->state);
    do {
        if (!(state & STATE_PUBLISHED) || (serial && *serial != state >> STATE_SERIAL_SHIFT)) {
            return NULL;
        }
    } while (!atomic_compare_exchange_weak(&timer->state, &state, state + 1));
    return timer;
}

bool table_is_our_id(timer_t id) {
    return (uintptr_t)id / ID_TAG == 1;
}

int table_take(struct timer **taken) {
    pthread_mutex_lock(&take_lock);
    *taken = free_pop_locked();
    const int error = *taken != NULL ? 0 : table_extend_locked(taken);
    if (error == 0) {
        atomic_store(&(*taken)->state, (uint64_t)++last_serial << STATE_SERIAL_SHIFT | 1);
    }
    pthread_mutex_unlock(&take_lock);
    return error;
}

timer_t table_publish(struct timer *timer) {
    const uint64_t serial = atomic_fetch_or(&timer->state, STATE_PUBLISHED) >> STATE_SERIAL_SHIFT;
    return (timer_t)(uintptr_t)(ID_TAG | serial << INDEX_BITS | timer->index);
}

bool table_withdraw(struct timer *timer) {
    return atomic_fetch_and(&timer->state, ~STATE_PUBLISHED) & STATE_PUBLISHED;
}

struct timer *table_find(timer_t id) {
    const uint32_t serial = (uint32_t)((uintptr_t)id >> INDEX_BITS);
    return hold_at((uintptr_t)id % TABLE_MAX_TIMERS, &serial);
}

void table_hold(struct timer *timer) {
    atomic_fetch_add(&timer->state, 1);
}

void table_drop(struct timer *timer) {
    const uint32_t flag_and_holds = (uint32_t)(atomic_fetch_sub(&timer->state, 1) - 1);
    if (flag_and_holds == 0) {
        struct timer *first = atomic_load(&first_free);
        do {
            timer->next_free = first;
        } while (!atomic_compare_exchange_weak(&first_free, &first, timer));
    }
}

static void bit_set(_Atomic uint64_t *words, uint32_t number) {
    atomic_fetch_or(&words[number / WORD_BITS], UINT64_C(1) << number % WORD_BITS);
}

/* Clears the lowest of the bits that were taken from word number `word`, and returns its number. */
static uint32_t bit_pop(uint64_t *bits, uint32_t word) {
    const uint32_t number = word * WORD_BITS + (uint32_t)__builtin_ctzll(*bits);
    *bits &= *bits - 1;
    return number;
}

void table_mark(const struct timer *timer) {
    bit_set(marks, timer->index);
    bit_set(marked_words, timer->index / WORD_BITS);
}

static void marks_visit(uint32_t word, void (*visit)(struct timer *timer)) {
    for (uint64_t bits = atomic_exchange(&marks[word], 0); bits != 0;) {
        struct timer *timer = hold_at(bit_pop(&bits, word), NULL);
        if (timer != NULL) {
            visit(timer);
            table_drop(timer);
        }
    }
}

void table_visit_marked(void (*visit)(struct timer *timer)) {
    const uint32_t count = atomic_load(&used);
    for (uint32_t word = 0; word * WORD_BITS * WORD_BITS < count; word++) {
        for (uint64_t bits = atomic_exchange(&marked_words[word], 0); bits != 0;) {
            marks_visit(bit_pop(&bits, word), visit);
        }
    }
}

/* The child reuses the chunks. A mark that is left over costs one needless visit. */
void table_after_fork(void) {
    pthread_mutex_init(&take_lock, NULL);
    atomic_store(&used, 0);
    atomic_store(&first_free, NULL);
}
