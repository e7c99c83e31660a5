/* A place in the order in which tasks are loaded and fired. */
#ifndef SCHEDULER_KEY_H
#define SCHEDULER_KEY_H

#include <stdbool.h>
#include <stdint.h>

struct key {
    int64_t due_ms;
    int64_t tie; /* Orders one millisecond's tasks. The store and the window each have their own. */
};

/* The key before every task that is due at `due_ms`. */
static inline struct key key_at(int64_t due_ms) {
    return (struct key){due_ms, INT64_MIN};
}

static inline bool key_precedes(struct key left, struct key right) {
    return left.due_ms != right.due_ms ? left.due_ms < right.due_ms : left.tie < right.tie;
}

#endif
