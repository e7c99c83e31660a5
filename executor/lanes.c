/* The front jobs of busy lanes form digital search trees, in which each level branches on the next
 * bit of the lane's hash. Unlike a hash table, these never pause to grow or shrink. */
#include "executor/lanes.h"

#include "platform/random.h"

/* The link that points to the lane's front job, or the null link where that job would go. */
static struct job **lane_find_locked(struct lanes *lanes, uint64_t lane) {
    uint64_t hash = random_mix(lane);
    struct job **link = &lanes->roots[hash % (1U << LANE_ROOT_BITS)];
    for (hash >>= LANE_ROOT_BITS; *link != NULL && (*link)->lane != lane; hash >>= 1) {
        link = &(*link)->front.children[hash & 1];
    }
    return link;
}

static void lane_open_locked(struct lanes *lanes, struct job **link, struct job *job) {
    job->front.children[0] = job->front.children[1] = NULL;
    ring_init(&job->front.waiting[PRIORITY_ORDINARY]);
    ring_init(&job->front.waiting[PRIORITY_URGENT]);
    *link = job;
    lanes->count++;
}

/* Any leaf below a node can take its place. */
static void lane_close_locked(struct lanes *lanes, struct job **link) {
    struct job *job = *link;
    struct job **last = link;
    while ((*last)->front.children[0] != NULL || (*last)->front.children[1] != NULL) {
        last = &(*last)->front.children[(*last)->front.children[0] == NULL];
    }
    struct job *leaf = *last;
    *last = NULL;
    if (leaf != job) {
        leaf->front.children[0] = job->front.children[0];
        leaf->front.children[1] = job->front.children[1];
        *link = leaf;
    }
    lanes->count--;
}

/* Makes `job` stand for the lane in place of the one at `link`. */
static void lane_hand_over_locked(struct job **link, struct job *job) {
    struct job *old = *link;
    job->front.children[0] = old->front.children[0];
    job->front.children[1] = old->front.children[1];
    for (uint32_t priority = 0; priority < PRIORITIES; priority++) {
        ring_append(&old->front.waiting[priority], &job->front.waiting[priority]);
        ring_remove(&old->front.waiting[priority]);
    }
    *link = job;
}

static void waiter_insert_locked(struct lanes *lanes, struct ring *before, struct job *job) {
    ring_append(before, &job->waiter.in_lane);
    ring_append(&lanes->waiting, &job->waiter.in_all);
}

static void waiter_remove_locked(struct job *job) {
    ring_remove(&job->waiter.in_lane);
    ring_remove(&job->waiter.in_all);
}

void lanes_init(struct lanes *lanes) {
    *lanes = (struct lanes){0};
    ring_init(&lanes->waiting);
}

static bool lane_join(struct lanes *lanes, struct job *job, bool stays_queued) {
    mutex_lock(&lanes->lock);
    struct job **link = lane_find_locked(lanes, job->lane);
    struct job *front = *link;
    if (front == NULL) {
        lane_open_locked(lanes, link, job);
    } else if (!job->queued && front->queued && job->priority > front->priority) {
        lane_hand_over_locked(link, job);
        waiter_insert_locked(lanes, job->front.waiting[front->priority].next, front);
    } else if (!job->queued) {
        waiter_insert_locked(lanes, &front->front.waiting[job->priority], job);
    }
    const bool is_front = *link == job;
    job->queued = is_front && stays_queued;
    mutex_unlock(&lanes->lock);
    return is_front;
}

bool lanes_join(struct lanes *lanes, struct job *job) {
    return lane_join(lanes, job, false);
}

bool lanes_join_ahead(struct lanes *lanes, struct job *job) {
    return lane_join(lanes, job, true);
}

bool lanes_try_join(struct lanes *lanes, struct job *job) {
    mutex_lock(&lanes->lock);
    struct job **link = lane_find_locked(lanes, job->lane);
    const bool is_front = *link == NULL;
    if (is_front) {
        lane_open_locked(lanes, link, job);
    }
    mutex_unlock(&lanes->lock);
    return is_front;
}

struct job *lanes_leave(struct lanes *lanes, struct job *job, enum priority least) {
    mutex_lock(&lanes->lock);
    struct job **link = lane_find_locked(lanes, job->lane);
    ASSUME(*link == job);
    const bool any_urgent = !ring_is_empty(&job->front.waiting[PRIORITY_URGENT]);
    struct ring *waiting = &job->front.waiting[any_urgent ? PRIORITY_URGENT : PRIORITY_ORDINARY];
    struct job *successor = NULL;
    if (ring_is_empty(waiting)) {
        lane_close_locked(lanes, link);
    } else {
        successor = CONTAINER_OF(waiting->next, struct job, waiter.in_lane);
        waiter_remove_locked(successor);
        lane_hand_over_locked(link, successor);
        if (successor->queued) {
            successor = NULL; /* It is on its way to a worker. */
        } else {
            successor->queued = successor->priority < least;
        }
    }
    mutex_unlock(&lanes->lock);
    return successor;
}

void lanes_purge(struct lanes *lanes, size_t most,
                 bool (*is_stale)(void *context, const struct job *job),
                 void (*dispose)(void *context, struct job *job), void *context) {
    mutex_lock(&lanes->lock);
    for (; most > 0 && !ring_is_empty(&lanes->waiting); most--) {
        struct job *job = CONTAINER_OF(lanes->waiting.next, struct job, waiter.in_all);
        if (!job->queued && is_stale(context, job)) {
            waiter_remove_locked(job);
            dispose(context, job);
        } else {
            ring_move(&lanes->waiting, &job->waiter.in_all);
        }
    }
    mutex_unlock(&lanes->lock);
}
