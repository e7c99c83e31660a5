/* The baseline mutex + heap: a 4-ary heap with the deadlines in its array, whose timers know their
 * place, so that cancelling and moving need no search. */
#include "bench/harness/basics.h"
#include "bench/peers/locked.h"

enum { ARITY = 4, FIRST_CAPACITY = 1024 };

struct peer_timer {
    struct call call;
    size_t place; /* Its index plus one, or 0. */
};

struct entry {
    int64_t deadline;
    struct peer_timer *timer;
};

const size_t peer_timer_size = sizeof(struct peer_timer);

static struct entry *entries;
static size_t count, capacity;

static void put(size_t index, struct entry entry) {
    entries[index] = entry;
    entry.timer->place = index + 1;
}

/* Fills the hole at `index` with `entry`, moving it up or down as needed. */
static void sift(size_t index, struct entry entry) {
    while (index > 0 && entry.deadline < entries[(index - 1) / ARITY].deadline) {
        put(index, entries[(index - 1) / ARITY]);
        index = (index - 1) / ARITY;
    }
    for (size_t first; (first = index * ARITY + 1) < count;) {
        size_t least = first;
        for (size_t child = first + 1; child < first + ARITY && child < count; child++) {
            least = entries[child].deadline < entries[least].deadline ? child : least;
        }
        if (entry.deadline <= entries[least].deadline) {
            break;
        }
        put(index, entries[least]);
        index = least;
    }
    put(index, entry);
}

void queue_set_locked(struct peer_timer *timer, int64_t deadline) {
    if (count == capacity) {
        capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
        entries = reallocarray(entries, capacity, sizeof *entries);
        must(entries != NULL, "reallocarray");
    }
    sift(timer->place ? timer->place - 1 : count++, (struct entry){deadline, timer});
}

void queue_remove_locked(struct peer_timer *timer) {
    if (timer->place) {
        const size_t index = timer->place - 1;
        timer->place = 0;
        if (index != --count) {
            sift(index, entries[count]);
        }
    }
}

struct peer_timer *queue_take_locked(int64_t now) {
    if (queue_next_locked() > now) {
        return NULL;
    }
    struct peer_timer *timer = entries[0].timer;
    queue_remove_locked(timer);
    return timer;
}

int64_t queue_next_locked(void) {
    return count ? entries[0].deadline : INT64_MAX;
}
