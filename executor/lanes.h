/* Lanes: which jobs wait for an earlier one. A waiting job occupies no thread, and needs no memory
 * but its own. Any thread may call. */
#ifndef EXECUTOR_LANES_H
#define EXECUTOR_LANES_H

#include "executor/job.h"
#include "platform/memory.h"
#include "platform/mutex.h"

enum { LANES_FIRST_BITS = 4 };

/* A hash table of each busy lane's front job. */
struct lanes {
    struct memory *memory;
    struct mutex lock; /* Guards the rest. */
    uint32_t bits;     /* The table has 2^bits buckets. */
    size_t count;
    struct job **buckets;
    struct job *first_buckets[1 << LANES_FIRST_BITS];
};

void lanes_init(struct lanes *lanes, struct memory *memory);
void lanes_destroy(struct lanes *lanes);

/* Puts the job in its lane. True if it is at the front, and so may run. */
bool lanes_join(struct lanes *lanes, struct job *job);

/* Removes a front job, and returns the one that may run now, or null. */
struct job *lanes_leave(struct lanes *lanes, struct job *job);

/* Offers `take` each waiting job, under the lock, and removes those it takes. */
void lanes_sift(struct lanes *lanes, bool (*take)(void *context, struct job *job), void *context);

#endif
