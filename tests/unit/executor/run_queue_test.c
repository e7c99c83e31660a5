/* The order in which the run queue gives jobs their turns. */
#include "executor/run_queue.h"

#include <string.h>

#include "tests/unit/parts.h"

static struct run_queue queue;

static struct job *add(uint64_t lane, enum priority priority, bool keeps_order) {
    struct job *job = NEW(struct job, 1);
    job_init(job, (struct job_kind){lane, priority, keeps_order}, 1);
    run_queue_add_locked(&queue, job);
    return job;
}

static struct job *add_ordinary(uint64_t lane) {
    return add(lane, PRIORITY_ORDINARY, false);
}

static struct job *take(void) {
    struct job *job = run_queue_take_locked(&queue, PRIORITY_URGENT);
    return job != NULL ? job : run_queue_take_locked(&queue, PRIORITY_ORDINARY);
}

static void check_runs(struct job *job) {
    CHECK(take() == job);
    if (job->kind.lane != 0) {
        run_queue_finish_locked(&queue, job, false);
    }
}

/* Neighbouring numbers would be spread too evenly to share trees. */
TEST(run_queue, gives_each_of_thousands_of_lanes_one_turn_in_a_round) {
    enum { LANES = 4000, DEPTH = 3 };
    static struct job *jobs[LANES][DEPTH];
    uint64_t seed = 1;
    run_queue_init(&queue);
    for (size_t lane = 0; lane < LANES; lane++) {
        const uint64_t number = random_next(&seed) | 1;
        for (size_t place = 0; place < DEPTH; place++) {
            jobs[lane][place] = add_ordinary(number);
        }
    }
    for (size_t place = 0; place < DEPTH; place++) {
        for (size_t lane = 0; lane < LANES; lane++) {
            check_runs(jobs[lane][place]);
        }
    }
    CHECK(take() == NULL);
    CHECK_EQ(queue.count, 0);
}

TEST(run_queue, an_ordinary_job_keeps_its_place_while_urgent_ones_use_its_lane) {
    run_queue_init(&queue);
    struct job *ordinary = add_ordinary(1);
    struct job *others[] = {add_ordinary(0), add_ordinary(0)};
    struct job *urgent[] = {add(1, PRIORITY_URGENT, false), add(1, PRIORITY_URGENT, false)};
    CHECK(take() == urgent[0]);
    check_runs(others[0]);
    run_queue_finish_locked(&queue, urgent[0], false);
    check_runs(urgent[1]);
    check_runs(ordinary);
    check_runs(others[1]);
}

TEST(run_queue, a_stale_job_does_not_use_up_the_turn_of_its_lane) {
    run_queue_init(&queue);
    struct job *stale = add_ordinary(1);
    struct job *live = add_ordinary(1);
    struct job *other = add_ordinary(2);
    CHECK(take() == stale);
    run_queue_finish_locked(&queue, stale, true);
    check_runs(live);
    check_runs(other);
}

TEST(run_queue, a_lane_full_of_stale_jobs_does_not_keep_the_thread) {
    run_queue_init(&queue);
    for (int i = 0; i < 4 * STALE_JOBS_PER_TURN; i++) {
        add_ordinary(1);
    }
    const struct job *other = add_ordinary(0);
    int ahead = 0;
    for (struct job *job = NULL; (job = take()) != other; ahead++) {
        run_queue_finish_locked(&queue, job, true);
    }
    CHECK_EQ(ahead, STALE_JOBS_PER_TURN);
}

TEST(run_queue, nothing_overtakes_a_job_that_keeps_order_and_waits_for_its_lane) {
    run_queue_init(&queue);
    struct job *urgent = add(1, PRIORITY_URGENT, false);
    struct job *jobs[] = {add(1, PRIORITY_ORDINARY, true), add(1, PRIORITY_ORDINARY, true),
                          add(2, PRIORITY_ORDINARY, true)};
    CHECK(take() == urgent);
    CHECK(take() == NULL);
    run_queue_finish_locked(&queue, urgent, false);
    for (size_t i = 0; i < COUNT(jobs); i++) {
        check_runs(jobs[i]);
    }
}

/* The job is ready, behind another, or excluded by an urgent one. */
TEST(run_queue, a_job_in_any_state_can_be_dropped_or_moved) {
    for (int i = 0; i < 8; i++) {
        test_case("case %d", i);
        memset(&queue, 0, sizeof queue);
        run_queue_init(&queue);
        struct job *urgent = add(1, PRIORITY_URGENT, false);
        struct job *jobs[] = {add_ordinary(1), add_ordinary(1), add_ordinary(1)};
        CHECK(take() == urgent);
        CHECK((i & 1) || take() == NULL);
        const int victim = i / 2 % 2;
        struct job *copy = i & 4 ? NEW(struct job, 1) : NULL;
        if (copy != NULL) {
            job_init(copy, jobs[victim]->kind, 1);
        }
        run_queue_replace_locked(&queue, jobs[victim], copy);
        memset(jobs[victim], 0, sizeof(struct job));
        jobs[victim] = copy;
        run_queue_finish_locked(&queue, urgent, false);
        for (size_t k = 0; k < COUNT(jobs); k++) {
            if (jobs[k] != NULL) {
                check_runs(jobs[k]);
            }
        }
        CHECK(take() == NULL && queue.count == 0 && ring_is_empty(&queue.all));
    }
}
