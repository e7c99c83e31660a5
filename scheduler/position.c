/* A short list of positions, which one lane advances and the other saves. */
#include "scheduler/position.h"

#include <pthread.h>

#include "scheduler/support.h"

struct node {
    struct node *next;
    uint64_t slots;
    struct key key;
    tick_ns since;
    bool is_sealed;
    char snapshot[];
};

struct positions {
    pthread_mutex_t lock; /* Guards the rest. */
    struct node *oldest;
    struct node *goal; /* Of the write in progress. */
};

struct positions *positions_create(void) {
    struct positions *positions = must_have(malloc(sizeof *positions));
    *positions = (struct positions){.lock = PTHREAD_MUTEX_INITIALIZER};
    return positions;
}

void positions_destroy(struct positions *positions) {
    positions_forget(positions);
    free(positions);
}

tick_ns positions_unsaved_since(struct positions *positions) {
    tick_ns since = TICK_NEVER;
    pthread_mutex_lock(&positions->lock);
    for (const struct node *node = positions->oldest; node; node = node->next)
        since = smaller(since, node->since);
    pthread_mutex_unlock(&positions->lock);
    return since;
}

void positions_begin(struct positions *positions, struct position goal, tick_ns now) {
    const size_t snapshot_size = strlen(goal.snapshot) + 1;
    struct node *node = must_have(malloc(sizeof *node + snapshot_size));
    *node = (struct node){.slots = goal.slots, .key = goal.key, .since = now};
    memcpy(node->snapshot, goal.snapshot, snapshot_size);
    pthread_mutex_lock(&positions->lock);
    positions->goal = node;
    pthread_mutex_unlock(&positions->lock);
}

/* Snapshots only advance, so a position covers those before it that have no later key. */
static void append_locked(struct positions *positions, struct node *node) {
    struct node **link = &positions->oldest;
    while (*link) {
        struct node *old = *link;
        if (old->is_sealed || old->slots != node->slots || key_precedes(node->key, old->key)) {
            link = &old->next;
            continue;
        }
        node->since = smaller(node->since, old->since);
        *link = old->next;
        free(old);
    }
    *link = node;
}

void positions_end(struct positions *positions, const struct key *reached) {
    pthread_mutex_lock(&positions->lock);
    if (positions->goal && reached) {
        positions->goal->key = *reached;
        append_locked(positions, positions->goal);
    } else {
        free(positions->goal);
    }
    positions->goal = NULL;
    pthread_mutex_unlock(&positions->lock);
}

size_t positions_seal(struct positions *positions) {
    size_t count = 0;
    pthread_mutex_lock(&positions->lock);
    for (struct node *node = positions->oldest; node; node = node->next, count++)
        node->is_sealed = true;
    pthread_mutex_unlock(&positions->lock);
    return count;
}

struct position positions_oldest(struct positions *positions) {
    pthread_mutex_lock(&positions->lock);
    const struct node *node = positions->oldest;
    pthread_mutex_unlock(&positions->lock);
    return (struct position){node->slots, node->key, node->snapshot};
}

static void pop_locked(struct positions *positions) {
    struct node *node = positions->oldest;
    positions->oldest = node->next;
    free(node);
}

void positions_pop(struct positions *positions) {
    pthread_mutex_lock(&positions->lock);
    pop_locked(positions);
    pthread_mutex_unlock(&positions->lock);
}

void positions_forget(struct positions *positions) {
    pthread_mutex_lock(&positions->lock);
    while (positions->oldest)
        pop_locked(positions);
    free(positions->goal);
    positions->goal = NULL;
    pthread_mutex_unlock(&positions->lock);
}

bool positions_pass(struct positions *positions, struct key key) {
    pthread_mutex_lock(&positions->lock);
    bool passes = positions->goal && key_precedes(key, positions->goal->key);
    for (const struct node *node = positions->oldest; node; node = node->next)
        passes |= key_precedes(key, node->key);
    pthread_mutex_unlock(&positions->lock);
    return passes;
}
