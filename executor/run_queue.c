/* A lane's urgent and ordinary jobs wait in separate lines. The lines meet only when a job of one
 * priority is next to run while a job of the other priority has the lane. The first job is then
 * excluded, and goes back to the head of its ready list when the lane is free. So an urgent job
 * waits only for the running job, and an ordinary job never loses its place. */
#include "executor/run_queue.h"

void run_queue_init(struct run_queue *queue) {
    mpsc_init(&queue->arrivals);
    ring_init(&queue->ready[PRIORITY_ORDINARY]);
    ring_init(&queue->ready[PRIORITY_URGENT]);
    ring_init(&queue->all);
}

/* A job with `keeps_order` waits in the ready list, and is in the table of lanes only while it
 * runs. */
static bool job_waits_in_lane(const struct job *job) {
    return job->kind.lane != 0 && !job->kind.keeps_order;
}

static void job_make_ready_locked(struct job *job, struct ring *before) {
    job->state = JOB_READY;
    ring_append(before, &job->link);
}

void run_queue_add_locked(struct run_queue *queue, struct job *job) {
    ring_append(&queue->all, &job->in_all);
    queue->count++;
    job->state = JOB_BEHIND;
    if (!job_waits_in_lane(job) || lanes_join(&queue->lanes, job)) {
        job_make_ready_locked(job, &queue->ready[job->kind.priority]);
    }
}

static void arrivals_admit_locked(struct run_queue *queue) {
    for (struct mpsc_node *node = NULL; (node = mpsc_pop(&queue->arrivals)) != NULL;) {
        run_queue_add_locked(queue, CONTAINER_OF(node, struct job, node));
    }
}

void run_queue_lock(struct run_queue *queue) {
    ranked_mutex_lock_last(&queue->lock);
    arrivals_admit_locked(queue);
}

void run_queue_lock_first(struct run_queue *queue) {
    ranked_mutex_lock_first(&queue->lock);
    arrivals_admit_locked(queue);
}

struct job *run_queue_take_locked(struct run_queue *queue, enum priority priority) {
    while (!ring_is_empty(&queue->ready[priority])) {
        struct job *job = job_first(&queue->ready[priority]);
        const uint64_t lane = job->kind.lane;
        const bool is_excluded =
            lane != 0 && lanes_find_rival(&queue->lanes, job, JOB_TAKEN) != NULL;
        if (is_excluded && job->kind.keeps_order) {
            break;
        }
        ring_remove(&job->link);
        job->state = is_excluded ? JOB_EXCLUDED : JOB_TAKEN;
        if (!is_excluded) {
            ring_remove(&job->in_all);
            queue->count--;
            if (lane != 0 && job->kind.keeps_order) {
                lanes_join(&queue->lanes, job);
            }
            return job;
        }
    }
    return NULL;
}

void run_queue_finish_locked(struct run_queue *queue, struct job *job, bool was_stale) {
    const bool keeps_turn = was_stale && job->passed_over + 1 < STALE_JOBS_PER_TURN;
    struct job *next = lanes_leave(&queue->lanes, job);
    if (next != NULL) {
        struct ring *ready = &queue->ready[next->kind.priority];
        next->passed_over = keeps_turn ? (uint16_t)(job->passed_over + 1) : 0;
        job_make_ready_locked(next, keeps_turn ? ready->next : ready);
    }
    struct job *excluded = lanes_find_rival(&queue->lanes, job, JOB_EXCLUDED);
    if (excluded != NULL) {
        job_make_ready_locked(excluded, queue->ready[excluded->kind.priority].next);
    }
}

/* If the first job of a line is removed, the next job of that line inherits its state and its
 * place. */
void run_queue_replace_locked(struct run_queue *queue, struct job *job, struct job *copy) {
    const bool is_first = job_waits_in_lane(job) && job->state != JOB_BEHIND;
    struct job *heir = copy;
    if (copy != NULL) {
        ring_replace(&job->in_all, &copy->in_all);
        if (is_first) {
            lanes_replace(&queue->lanes, job, copy);
        }
    } else {
        ring_remove(&job->in_all);
        queue->count--;
        heir = is_first ? lanes_leave(&queue->lanes, job) : NULL;
    }
    if (heir != NULL) {
        heir->state = job->state;
        ring_replace(&job->link, &heir->link);
    } else {
        ring_remove(&job->link);
    }
}

struct job *run_queue_visit_locked(struct run_queue *queue) {
    struct job *job = CONTAINER_OF(queue->all.next, struct job, in_all);
    ring_move(&queue->all, &job->in_all);
    return job;
}
