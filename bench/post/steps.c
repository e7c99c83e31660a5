/* Plain work for a pool: a chain of jobs, and a flood of empty ones. */
#include <sched.h>
#include <semaphore.h>

#include "bench/harness/crew.h"
#include "bench/harness/firing.h"
#include "bench/peers/peer.h"
#include "bench/post/pool.h"

#define PATIENCE (10 * SECOND)
enum { WORKERS_MIN = 2, WORKERS_MAX = 16 }; /* As in tickpool's default. */

static struct {
    size_t left; /* Passed from each job to the next. */
    sem_t finished;
} chain;

void job_run(void *arg) {
    if (arg != &chain) {
        timer_fired(arg);
    } else if (--chain.left > 0) {
        pool_post(&chain);
    } else {
        sem_post(&chain.finished);
    }
}

static void step_chain(const struct run *run) {
    chain.left = run->timers;
    must(sem_init(&chain.finished, 0, 0) == 0, "sem_init");
    const int64_t began = clock_now();
    pool_post(&chain);
    must(sem_wait(&chain.finished) == 0, "sem_wait");
    RECORD(run, "rate", (int64_t)run->timers, clock_now() - began);
}

/* The hands share a backlog of BATCH_GROUPS batches, as in the fire workload. Each has one group.
 */
static void post_batches(struct hand *hand) {
    const size_t group = GROUP_BATCHES + (size_t)hand->index;
    const int64_t backlog = (int64_t)(BATCH_GROUPS / hand->crew->run->threads - 1) * BATCH;
    int64_t posted = group_fired(group);
    hand_ready(hand);
    do {
        group_await(group, posted - backlog, clock_now() + PATIENCE);
        for (int i = 0; i < BATCH; i++) {
            pool_post(group_arg(group));
        }
        posted += BATCH;
    } while (hand_next(hand));
    group_await(group, posted, clock_now() + PATIENCE);
}

static int64_t jobs_so_far(void) {
    int64_t jobs = 0;
    for (size_t group = GROUP_BATCHES; group < GROUPS; group++) {
        jobs += group_fired(group);
    }
    return jobs;
}

/* The time runs until the last job has run. */
static void step_post(const struct run *run) {
    struct crew crew = {.run = run, .work = post_batches};
    const int64_t before = jobs_so_far();
    const int64_t began = clock_now();
    crew_start(&crew);
    sleep_for(run->phase);
    const int64_t done = crew_stop(&crew);
    RECORD(run, "rate", done, clock_now() - began);
    RECORD(run, "count", done, jobs_so_far() - before);
}

const struct step steps[] = {
    {"chain", step_chain},
    {"post", step_post},
    {NULL, NULL},
};

void steps_prepare(const char *variant) {
    (void)variant;
    cpu_set_t usable;
    must(sched_getaffinity(0, sizeof usable, &usable) == 0, "sched_getaffinity");
    const int cpus = CPU_COUNT(&usable);
    pool_start(cpus < WORKERS_MIN ? WORKERS_MIN : cpus > WORKERS_MAX ? WORKERS_MAX : cpus);
}
