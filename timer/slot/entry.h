/* An entry says when to look at a slot; the slot says what is true. The queues and the pool hold
 * only entries, so a timer can end without being found in them. */
#ifndef TIMER_SLOT_ENTRY_H
#define TIMER_SLOT_ENTRY_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"

/* Where a timer's callback runs. */
enum route { ROUTE_POOL, ROUTE_LANE, ROUTE_DIRECT };

/* Which of a service's queues a timer waits in. */
enum queue_id { QUEUE_ORDINARY, QUEUE_DIRECT, QUEUE_URGENT, QUEUE_WALL, QUEUE_COUNT };

/* An address is a slot's index, under its timer's route and queue. */
enum { ROUTE_SHIFT = 28, QUEUE_SHIFT = 30 };
#define ADDRESS_INDEX ((UINT32_C(1) << ROUTE_SHIFT) - 1)
#define ADDRESS_ROUTE (UINT32_C(3) << ROUTE_SHIFT)
#define ADDRESS_QUEUE (UINT32_C(3) << QUEUE_SHIFT)

/* 20 bytes: with a slot's 32, the whole cost of a plain timer. */
#pragma pack(push, 4)
struct entry {
    int64_t deadline;
    uint64_t sequence; /* Names the arming: unique, never 0, and rising within a thread. */
    uint32_t address;
};
#pragma pack(pop)

static inline uint32_t address_of(enum route route, enum queue_id queue) {
    return (uint32_t)route << ROUTE_SHIFT | (uint32_t)queue << QUEUE_SHIFT;
}

static inline uint32_t entry_index(const struct entry *entry) {
    return entry->address & ADDRESS_INDEX;
}

static inline enum route entry_route(const struct entry *entry) {
    return (enum route)((entry->address & ADDRESS_ROUTE) >> ROUTE_SHIFT);
}

static inline enum queue_id entry_queue(const struct entry *entry) {
    return (enum queue_id)(entry->address >> QUEUE_SHIFT);
}

/* The firing order. Without branches, which would be unpredictable. */
static inline bool entry_before(const struct entry *a, const struct entry *b) {
    return (a->deadline < b->deadline) |
           ((a->deadline == b->deadline) & (a->sequence < b->sequence));
}

/* Arithmetic, since a compiler turns a conditional into such a branch. */
static inline const struct entry *entry_either(const struct entry *a, const struct entry *b,
                                               bool takes_b) {
    return (const struct entry *)((uintptr_t)a ^
                                  (((uintptr_t)a ^ (uintptr_t)b) & -(uintptr_t)takes_b));
}

#endif
