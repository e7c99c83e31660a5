/* Timers that end with their group: a connection's few, a million at once, and the children of
 * one parent that threads share. */
#include "bench/features/features.h"

enum { GROUP_SIZE = 4, GROUPS_IN_FLIGHT = BATCH / GROUP_SIZE };

static void group_fill(tick_timer *group, uint64_t *random) {
    must(tick_group(service, (tick_timer){0}, NULL, NULL, group) == 0, "tick_group");
    tick_spec spec = {.callback = fire_quickly, .arg = group_arg(GROUP_MAIN), .parent = *group};
    for (int i = 0; i < GROUP_SIZE; i++) {
        spec.when = random_in(random, CHURN_DELAY_MIN, CHURN_DELAY_MAX);
        must(tick_schedule(service, &spec, NULL) == 0, "tick_schedule");
    }
}

/* An operation is one timer: the group itself does not count. */
static void churn_groups(struct hand *hand) {
    tick_timer ring[GROUPS_IN_FLIGHT];
    uint64_t random = hand->seed;
    for (int i = 0; i < GROUPS_IN_FLIGHT; i++) {
        group_fill(&ring[i], &random);
    }
    hand_ready(hand);
    do {
        for (int i = 0; i < GROUPS_IN_FLIGHT; i++) {
            tick_cancel(service, ring[i]);
            group_fill(&ring[i], &random);
        }
    } while (hand_next(hand));
    for (int i = 0; i < GROUPS_IN_FLIGHT; i++) {
        tick_cancel(service, ring[i]);
    }
}

void step_group(const struct run *run) {
    if (stats_of(service).live == 0) {
        const struct population standing = population_far(service, run->timers);
        population_arm(&standing);
        sleep_for(SETTLING_TIME);
    }
    crew_measure(&(struct crew){.run = run, .work = churn_groups});
    RECORD(run, "live", (int64_t)run->timers, (int64_t)stats_of(service).live);
}

/* The time runs until the descendants have given up their room. */
void step_group_end(const struct run *run) {
    struct population members = population_far(service, run->timers);
    must(tick_group(service, (tick_timer){0}, NULL, NULL, &members.spec.parent) == 0, "tick_group");
    population_arm(&members);
    sleep_for(SETTLING_TIME);
    const int64_t began = clock_now();
    must(tick_cancel_wait(service, members.spec.parent, TICK_NEVER, NULL) == 0, "tick_cancel_wait");
    RECORD(run, "time", clock_now() - began);
    RECORD(run, "live", 0, (int64_t)stats_of(service).live);
}

/* Starts and cancels children of the crew's parent, or if it has none, of a parent of its own. */
static void churn_children(struct hand *hand) {
    tick_timer ring[BATCH] = {0};
    tick_spec spec = {.callback = fire_quickly, .parent = *(const tick_timer *)hand->crew->job};
    if (!spec.parent.id) {
        must(tick_group(service, (tick_timer){0}, NULL, NULL, &spec.parent) == 0, "tick_group");
    }
    uint64_t random = hand->seed;
    hand_ready(hand);
    do {
        for (int i = 0; i < BATCH; i++) {
            tick_cancel(service, ring[i]);
            spec.when = random_in(&random, CHURN_DELAY_MIN, CHURN_DELAY_MAX);
            must(tick_schedule(service, &spec, &ring[i]) == 0, "tick_schedule");
        }
    } while (hand_next(hand));
    for (int i = 0; i < BATCH; i++) {
        tick_cancel(service, ring[i]);
    }
}

static void measure_children(const struct run *run, tick_timer parent) {
    const int64_t parents = (int64_t)stats_of(service).live + (parent.id ? 0 : run->threads);
    crew_measure(&(struct crew){.run = run, .work = churn_children, .job = &parent});
    RECORD(run, "live", parents, (int64_t)stats_of(service).live);
}

void step_parent_each(const struct run *run) {
    measure_children(run, (tick_timer){0});
}

void step_parent_shared(const struct run *run) {
    tick_timer parent;
    must(tick_group(service, (tick_timer){0}, NULL, NULL, &parent) == 0, "tick_group");
    measure_children(run, parent);
}
