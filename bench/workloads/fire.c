/* Short timers that all fire, armed as fast as a bounded backlog allows.
 *
 * The backlog is BATCH_GROUPS batches, shared out among the hands. Each batch fires in a group of
 * its own and is armed again only when all of it has fired, so a callback writes nothing that the
 * arming thread is using. */
#include "bench/workloads/workloads.h"

#define DELAY_MAX (10 * MS)
#define PATIENCE (10 * SECOND)

struct backlog {
    struct peer_timer *timers;
    int64_t armed[BATCH_GROUPS]; /* Since the process started. Written by the batch's hand. */
};

static void await_batch(const struct backlog *backlog, size_t batch) {
    const int64_t limit = clock_now() + PATIENCE;
    must(group_await(GROUP_BATCHES + batch, backlog->armed[batch], limit) < limit,
         "firing every timer");
}

static void arm_batches(struct hand *hand) {
    struct backlog *backlog = hand->crew->job;
    const size_t share = BATCH_GROUPS / (size_t)hand->crew->run->threads;
    const size_t first = (size_t)hand->index * share;
    uint64_t random = hand->seed;
    size_t batch = first;
    hand_ready(hand);
    do {
        await_batch(backlog, batch);
        struct peer_timer *timer = timer_at(backlog->timers, batch * BATCH);
        for (int i = 0; i < BATCH; i++, timer = timer_at(timer, 1)) {
            peer_after(timer, random_in(&random, 0, DELAY_MAX), group_arg(GROUP_BATCHES + batch));
        }
        backlog->armed[batch] += BATCH;
        batch = batch + 1 == first + share ? first : batch + 1;
    } while (hand_next(hand));
}

/* The time runs until the last timer has fired, so arming faster than that gains nothing. */
void step_fire(const struct run *run) {
    static struct backlog backlog;
    if (!backlog.timers) {
        backlog.timers = timers_create((size_t)BATCH_GROUPS * BATCH);
    }
    struct crew crew = {.run = run, .work = arm_batches, .job = &backlog};
    const int64_t began = clock_now();
    crew_start(&crew);
    sleep_for(run->phase);
    const int64_t done = crew_stop(&crew);
    int64_t armed = 0;
    int64_t fired = 0;
    for (size_t batch = 0; batch < BATCH_GROUPS; batch++) {
        await_batch(&backlog, batch);
        armed += backlog.armed[batch];
        fired += group_fired(GROUP_BATCHES + batch);
    }
    const int64_t elapsed = clock_now() - began;
    RECORD(run, "rate", done, elapsed);
    RECORD(run, "count", armed, fired);
}
