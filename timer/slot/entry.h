/* An entry says when to look at a slot; the slot says what is true. The queues and the pool hold
 * only entries, so a timer can end without being found in them. */
#ifndef TIMER_SLOT_ENTRY_H
#define TIMER_SLOT_ENTRY_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"

/* A route says where a timer's callback runs. */
enum route { ROUTE_POOL, ROUTE_LANE, ROUTE_DIRECT };

/* A queue id says which of a service's queues a timer waits in. */
enum queue_id { QUEUE_ORDINARY, QUEUE_DIRECT, QUEUE_URGENT, QUEUE_WALL, QUEUE_COUNT };

/* An address packs a slot's index into its low bits, and the timer's route and queue above them. */
enum { ROUTE_SHIFT = 28, QUEUE_SHIFT = 30 };
#define ADDRESS_INDEX ((UINT32_C(1) << ROUTE_SHIFT) - 1)
#define ADDRESS_ROUTE (UINT32_C(3) << ROUTE_SHIFT)
#define ADDRESS_QUEUE (UINT32_C(3) << QUEUE_SHIFT)

/* An entry is packed into 20 bytes. With the slot's 32 bytes, that is a plain timer's whole
 * cost. */
#pragma pack(push, 4)
struct entry {
    int64_t deadline;
    /* The sequence names one arming. It is unique, is never 0, and rises within a thread. */
    uint64_t sequence;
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

/* Returns whether `a` fires before `b`. The comparison has no branches, because the processor could
 * not predict them. */
static inline bool entry_before(const struct entry *a, const struct entry *b) {
    return (a->deadline < b->deadline) |
           ((a->deadline == b->deadline) & (a->sequence < b->sequence));
}

/* Returns `b` if `takes_b`, and otherwise `a`. The choice is made by arithmetic, because a compiler
 * would turn a conditional into a branch that the processor cannot predict. */
static inline const struct entry *entry_either(const struct entry *a, const struct entry *b,
                                               bool takes_b) {
    return (const struct entry *)((uintptr_t)a ^
                                  (((uintptr_t)a ^ (uintptr_t)b) & -(uintptr_t)takes_b));
}

#endif
