/* The first jobs of the lines form digital search trees, in which each level branches on the next
 * bit of the lane's hash. Unlike a hash table, such a tree never pauses to grow or shrink. The
 * lines of one lane have the same hash, so they lie on one path. */
#include "executor/lanes.h"

#include "platform/random.h"

enum { LANE_ROOTS = 1 << LANE_ROOT_BITS };

static bool is_same_line(const struct job_kind *a, const struct job_kind *b) {
    return a->lane == b->lane && a->priority == b->priority && a->keeps_order == b->keeps_order;
}

/* Returns the link that points to the line's first job, or the null link where that job would
 * go. */
static struct job **line_find(struct lanes *lanes, const struct job_kind *kind) {
    uint64_t hash = random_mix(kind->lane);
    struct job **link = &lanes->roots[hash % LANE_ROOTS];
    for (hash /= LANE_ROOTS; *link != NULL && !is_same_line(&(*link)->kind, kind); hash >>= 1) {
        link = &(*link)->first.children[hash & 1];
    }
    return link;
}

/* Removes a job from its tree. Any leaf below the job can take the job's place. */
static void line_remove(struct job **link) {
    struct job *job = *link;
    struct job **last = link;
    while ((*last)->first.children[0] != NULL || (*last)->first.children[1] != NULL) {
        last = &(*last)->first.children[(*last)->first.children[0] == NULL];
    }
    struct job *leaf = *last;
    *last = NULL;
    if (leaf != job) {
        leaf->first.children[0] = job->first.children[0];
        leaf->first.children[1] = job->first.children[1];
        *link = leaf;
    }
}

bool lanes_join(struct lanes *lanes, struct job *job) {
    struct job **link = line_find(lanes, &job->kind);
    if (*link != NULL) {
        ring_append(&(*link)->first.behind, &job->link);
        return false;
    }
    job->first.children[0] = job->first.children[1] = NULL;
    ring_init(&job->first.behind);
    *link = job;
    lanes->lines[job->kind.priority]++;
    return true;
}

void lanes_replace(struct lanes *lanes, struct job *first, struct job *job) {
    *line_find(lanes, &first->kind) = job;
    job->first.children[0] = first->first.children[0];
    job->first.children[1] = first->first.children[1];
    ring_replace(&first->first.behind, &job->first.behind);
}

struct job *lanes_leave(struct lanes *lanes, struct job *first) {
    if (ring_is_empty(&first->first.behind)) {
        struct job **link = line_find(lanes, &first->kind);
        ASSUME(*link == first);
        line_remove(link);
        lanes->lines[first->kind.priority]--;
        return NULL;
    }
    struct job *next = job_first(&first->first.behind);
    ring_remove(&next->link);
    lanes_replace(lanes, first, next);
    return next;
}

struct job *lanes_find_rival(const struct lanes *lanes, const struct job *job,
                             enum job_state state) {
    const enum priority other =
        job->kind.priority == PRIORITY_URGENT ? PRIORITY_ORDINARY : PRIORITY_URGENT;
    uint64_t hash = random_mix(job->kind.lane);
    struct job *rival = lanes->lines[other] != 0 ? lanes->roots[hash % LANE_ROOTS] : NULL;
    for (hash /= LANE_ROOTS; rival != NULL; hash >>= 1) {
        if (rival->kind.lane == job->kind.lane && rival->kind.priority == other &&
            rival->state == state) {
            break;
        }
        rival = rival->first.children[hash & 1];
    }
    return rival;
}
