/* A pool of the host's. It may run jobs in any order, so a job joins its lane before the host gets
 * it, and the host has only one job of a lane at a time. */
#include "executor/host_pool.h"

#include "executor/outstanding.h"
#include "platform/thread.h"

/* The calling thread is submitting a lane's next job. */
static THREAD_LOCAL bool is_passing_lane_on;

static void host_job_run(void *job);

struct submission {
    struct executor *executor;
    struct job *job;
};

static void submission_make(void *context) {
    const struct submission *submission = context;
    const struct executor_config *config = &submission->executor->config;
    config->host_submit(config->host, host_job_run, submission->job);
}

static void submission_end(void *context) {
    struct executor *executor = ((struct submission *)context)->executor;
    sanitizer_release(executor); /* For whoever waits, and then tears the host's pool down. */
    outstanding_drop(executor);
}

static void host_count(const struct job *job, int64_t change) {
    atomic_fetch_add_explicit(&job->executor->at_host[job->priority], change, memory_order_relaxed);
}

/* The call counts as outstanding too: once a wait returns, the host may tear its pool down. */
static void host_job_submit(struct job *job) {
    struct submission submission = {job->executor, job};
    outstanding_add(job->executor);
    host_count(job, 1);
    thread_guard(submission_make, submission_end, &submission);
    submission_end(&submission);
}

/* Returns the job that was waiting for this one, if any. */
static struct job *host_job_finish(struct job *job) {
    struct executor *executor = job->executor;
    struct job *successor =
        job->lane != 0 ? lanes_leave(&executor->lanes, job, PRIORITY_ORDINARY) : NULL;
    job_dispose(executor, job);
    return successor;
}

/* A lane goes on in the same call, since submitting each job from here could recurse without bound.
 * But an urgent job goes on only to urgent ones. And a lane yields while an urgent job waits for a
 * thread, unless the host has answered that by running the lane inside `submit`. */
static void host_turns_take(void *context) {
    struct turn *turn = context;
    struct executor *executor = turn->job->executor;
    const enum priority least = turn->job->priority;
    do {
        backlog_add(executor, -(int64_t)turn->job->count);
        executor->config.run(executor->config.owner, turn);
        turn->job = host_job_finish(turn->job);
    } while (turn->job != NULL && turn->job->priority >= least &&
             (executor_jobs_at_host(executor, PRIORITY_URGENT) == 0 || is_passing_lane_on));
}

static void host_turn_abandon(void *context) {
    struct job *successor = host_job_finish(((struct turn *)context)->job);
    if (successor != NULL) {
        host_job_submit(successor);
    }
}

static void host_job_run(void *job) {
    struct turn turn = {.job = job};
    host_count(job, -1);
    thread_guard(host_turns_take, host_turn_abandon, &turn);
    if (turn.job != NULL) {
        const bool was_passing = is_passing_lane_on;
        is_passing_lane_on = true;
        host_job_submit(turn.job);
        is_passing_lane_on = was_passing;
    }
}

void host_pool_submit(struct executor *executor, struct job *job) {
    if (job->lane == 0 || lanes_join(&executor->lanes, job)) {
        host_job_submit(job);
    }
}
