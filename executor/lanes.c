/* The table of busy lanes. */
#include "executor/lanes.h"

#include <string.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)
enum { HASH_BITS = 64 };

static size_t table_size(uint32_t bits) {
    return sizeof(struct job *) << bits;
}

static void table_free(struct lanes *lanes, struct job **buckets, uint32_t bits) {
    if (buckets != lanes->first_buckets) {
        memory_free(lanes->memory, buckets, table_size(bits));
    }
}

/* The link that points to the lane's front job, or the null link where that job would go. */
static struct job **find_locked(const struct lanes *lanes, uint64_t lane) {
    struct job **link = &lanes->buckets[(lane * GOLDEN_RATIO) >> (HASH_BITS - lanes->bits)];
    while (*link != NULL && (*link)->lane != lane) {
        link = &(*link)->next_front;
    }
    return link;
}

/* Without memory the table stays as it is, only slower. */
static void grow_locked(struct lanes *lanes) {
    struct job **old = lanes->buckets;
    const uint32_t old_bits = lanes->bits;
    struct job **grown = memory_allocate(lanes->memory, table_size(old_bits + 1), CACHE_LINE);
    if (grown == NULL) {
        return;
    }
    lanes->buckets = memset(grown, 0, table_size(old_bits + 1));
    lanes->bits++;
    for (size_t i = 0; i < (size_t)1 << old_bits; i++) {
        while (old[i] != NULL) {
            struct job *front = old[i];
            old[i] = front->next_front;
            front->next_front = NULL;
            *find_locked(lanes, front->lane) = front;
        }
    }
    table_free(lanes, old, old_bits);
}

void lanes_init(struct lanes *lanes, struct memory *memory) {
    *lanes =
        (struct lanes){.memory = memory, .bits = LANES_FIRST_BITS, .buckets = lanes->first_buckets};
}

void lanes_destroy(struct lanes *lanes) {
    table_free(lanes, lanes->buckets, lanes->bits);
}

bool lanes_join(struct lanes *lanes, struct job *job) {
    mutex_lock(&lanes->lock);
    struct job **link = find_locked(lanes, job->lane);
    struct job *front = *link;
    if (front != NULL) {
        front->last->behind = job;
        front->last = job;
    } else {
        job->last = job;
        *link = job;
        if (++lanes->count > (size_t)1 << lanes->bits) {
            grow_locked(lanes);
        }
    }
    mutex_unlock(&lanes->lock);
    return front == NULL;
}

struct job *lanes_leave(struct lanes *lanes, struct job *job) {
    mutex_lock(&lanes->lock);
    struct job **link = find_locked(lanes, job->lane);
    struct job *successor = job->behind;
    if (successor != NULL) {
        successor->last = job->last;
        successor->next_front = job->next_front;
        *link = successor;
    } else {
        *link = job->next_front;
        lanes->count--;
    }
    mutex_unlock(&lanes->lock);
    return successor;
}

void lanes_sift(struct lanes *lanes, bool (*take)(void *context, struct job *job), void *context) {
    mutex_lock(&lanes->lock);
    for (size_t i = 0; i < (size_t)1 << lanes->bits; i++) {
        for (struct job *front = lanes->buckets[i]; front != NULL; front = front->next_front) {
            for (front->last = front; front->last->behind != NULL;) {
                struct job *job = front->last->behind;
                struct job *behind = job->behind;
                if (take(context, job)) {
                    front->last->behind = behind;
                } else {
                    front->last = job;
                }
            }
        }
    }
    mutex_unlock(&lanes->lock);
}
