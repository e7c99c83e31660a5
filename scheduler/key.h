/* The order in which tasks are loaded, fired and deleted. */
#ifndef SCHEDULER_KEY_H
#define SCHEDULER_KEY_H

#include <stdbool.h>
#include <stdint.h>

/* Names one form of a task. Every write of its row, even unchanged, gets a new revision. */
struct key {
    int64_t due_ms;
    int64_t revision; /* From 1 up. */
};

#define KEY_BEFORE_ALL ((struct key){INT64_MIN, 0})

static inline bool key_precedes(struct key left, struct key right) {
    return left.due_ms != right.due_ms ? left.due_ms < right.due_ms
                                       : left.revision < right.revision;
}

static inline struct key key_before(struct key key) {
    return (struct key){key.due_ms, key.revision - 1};
}

#endif
