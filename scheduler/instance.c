/* An instance's life: the timers that pace its work on the store, and its shutdown.
 *
 *   store lane    renew   every third of a lease
 *                 round   every ROUND_MS: follow the changes, checkpoint, lease slots
 *                 load    after a round, a page at a time
 *                 sweep   after a round, a batch at a time
 *   output lane   the window's timers
 *   main thread   waits for a signal */
#include "scheduler/instance.h"

#include <signal.h>
#include <unistd.h>

#include "scheduler/output.h"
#include "scheduler/round.h"
#include "scheduler/support.h"
#include "scheduler/units.h"

enum {
    ROUND_MS = 200,
    RENEWALS_PER_LEASE = 3,
    MAX_SWEEP_DELAY_MS =
        1000,        /* How long late tasks may keep the next batch of deletions waiting. */
    LAST_LINE_S = 2, /* At shutdown, how long a reader has to take the rest of a line. */
    LAST_SWEEP_S = 2,
    SHUTDOWN_S = 8,
};

enum timer { RENEW, ROUND, LOAD, SWEEP, TIMERS };

/* Used by the store lane and, once that has stopped, by the main thread. */
struct instance {
    struct options options;
    struct store *store;
    tick_service *service;
    struct work work;
    tick_timer timers[TIMERS];
    uint64_t output_progress; /* At the last renewal. */
    tick_ns swept;            /* When the last batch ended. */
    bool has_failed;
};

static void finish(struct instance *self, bool has_failed) {
    self->has_failed |= has_failed;
    for (int i = 0; i < TIMERS; i++)
        tick_cancel(self->service, self->timers[i]);
    kill(getpid(), SIGTERM);
}

/* Returns whether the step succeeded. */
static bool settle(struct instance *self, enum outcome outcome) {
    if (outcome == STORE_FAILED)
        finish(self, true);
    return outcome == STORE_OK;
}

static void start_unless_pending(struct instance *self, enum timer timer) {
    if (!tick_is_pending(self->service, self->timers[timer], NULL))
        tick_reset(self->service, self->timers[timer], 0);
}

/* While the reader takes nothing, the lease runs out, so that others can do the work. */
static bool output_is_stuck(const struct instance *self) {
    return output_progress() == self->output_progress && !output_wait(0);
}

static void on_renew(void *arg, const tick_event *event) {
    struct instance *self = arg;
    const uint64_t progress = output_progress();
    if (!output_is_stuck(self) && round_is_current(&self->work) &&
        settle(self, lease_renew(&self->work.lease))) {
        self->output_progress = progress;
        round_permit(&self->work);
    } else {
        tick_reset(event->service, event->timer,
                   TICK_MS(smaller(ROUND_MS, self->options.lease_ms / RENEWALS_PER_LEASE)));
    }
}

static void on_load(void *arg, const tick_event *event) {
    struct instance *self = arg;
    bool has_more;
    if (round_is_current(&self->work) &&
        settle(self, loader_extend(&self->work.loader, &has_more)) && has_more)
        tick_reset(event->service, event->timer, 0);
}

/* Deletions give way to tasks that are late, whether those wait to be loaded or to be written. */
static bool should_sweep(struct instance *self) {
    const bool is_late = window_is_late(self->work.window) ||
                         (tick_is_pending(self->service, self->timers[LOAD], NULL) &&
                          self->work.loader.end.due_ms < wall_clock_ms());
    return sweeper_has_work(&self->work.sweeper) &&
           (!is_late || tick_now(self->service) >= self->swept + TICK_MS(MAX_SWEEP_DELAY_MS));
}

static void on_sweep(void *arg, const tick_event *event) {
    struct instance *self = arg;
    const tick_ns began = tick_now(event->service);
    if (!round_is_current(&self->work) || !should_sweep(self) ||
        !settle(self, sweeper_step(&self->work.sweeper)))
        return;
    self->swept = tick_now(event->service);
    /* Together the instances leave SQLite's other writers at least a third of the time. */
    const int halves = store_has_one_writer(self->store) ? 3 * self->work.lease.instances - 2 : 0;
    if (sweeper_has_work(&self->work.sweeper))
        tick_reset(event->service, event->timer, (self->swept - began) * halves / 2);
}

static enum outcome run_round(struct instance *self, bool *is_empty) {
    if (output_has_failed())
        return STORE_FAILED;
    TRY(round_run(&self->work, !output_is_stuck(self)));
    TRY(units_check_far(self->store));
    return sweeper_look(&self->work.sweeper, is_empty);
}

static void on_round(void *arg, const tick_event *event) {
    (void)event;
    struct instance *self = arg;
    bool is_empty = false;
    if (!settle(self, run_round(self, &is_empty)))
        return;
    if (is_empty && self->options.until_empty)
        finish(self, false);
    start_unless_pending(self, LOAD);
    start_unless_pending(self, SWEEP);
}

static void start_timers(struct instance *self) {
    const tick_callback callbacks[TIMERS] = {
        [RENEW] = on_renew, [ROUND] = on_round, [LOAD] = on_load, [SWEEP] = on_sweep};
    const tick_ns periods[TIMERS] = {[RENEW] = TICK_MS(self->options.lease_ms) / RENEWALS_PER_LEASE,
                                     [ROUND] = TICK_MS(ROUND_MS)};
    for (int i = 0; i < TIMERS; i++) {
        const tick_spec spec = {.callback = callbacks[i],
                                .arg = self,
                                .period = periods[i],
                                .lane = STORE_LANE,
                                .flags = TICK_DISARMED | (periods[i] ? TICK_FIXED_DELAY : 0)};
        must_succeed(tick_schedule(self->service, &spec, &self->timers[i]));
    }
    /* Armed only now, because the callbacks use each other's handles. */
    tick_reset(self->service, self->timers[RENEW], periods[RENEW]);
    tick_reset(self->service, self->timers[ROUND], 0);
}

static void create_work(struct instance *self) {
    struct work *work = &self->work;
    work->positions = positions_create();
    work->window = window_create(self->service, work->positions);
    work->lease = (struct lease){
        .store = self->store, .service = self->service, .length_ms = self->options.lease_ms};
    work->loader = (struct loader){.lease = &work->lease,
                                   .window = work->window,
                                   .positions = work->positions,
                                   .memory_mb = self->options.memory_mb,
                                   .end = KEY_BEFORE_ALL};
    work->sweeper = (struct sweeper){.lease = &work->lease, .reached = KEY_BEFORE_ALL};
}

/* Checkpoints, deletes for a moment what has fired, and gives the leases back. */
static enum outcome leave(struct instance *self, tick_ns sweep_end) {
    struct work *work = &self->work;
    if (!work->lease.token && !positions_pass(work->positions, KEY_BEFORE_ALL))
        return STORE_OK;
    enum outcome outcome = round_run_last(work);
    if (!round_is_current(work) || outcome == STORE_RETRY ||
        (outcome == STORE_FAILED && !output_has_failed()))
        return outcome;
    bool is_empty;
    if (outcome == STORE_OK)
        outcome = sweeper_look(&work->sweeper, &is_empty);
    while (outcome == STORE_OK && sweeper_has_work(&work->sweeper) &&
           tick_now(self->service) < sweep_end)
        outcome = sweeper_step(&work->sweeper);
    self->has_failed |= outcome == STORE_FAILED;
    return lease_leave(&work->lease);
}

static void on_shutdown_overdue(int signal_number) {
    (void)signal_number;
    static const char message[] =
        "scheduler: gave up on the store; the leases will expire, and the last firings repeat\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

int instance_run(struct store *store, struct options options) {
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);

    struct instance self = {.options = options, .store = store};
    /* A lease runs out while the machine is suspended, too. */
    const tick_config config = {.workers = LANES, .clock = TICK_CLOCK_BOOTTIME};
    must_succeed(tick_service_create(&config, &self.service));
    create_work(&self);
    start_timers(&self);

    int signal_number;
    sigwait(&stop_signals, &signal_number);
    signal(SIGALRM, on_shutdown_overdue);
    alarm(SHUTDOWN_S);
    for (int i = 0; i < TIMERS; i++)
        tick_cancel_wait(self.service, self.timers[i], TICK_NEVER, NULL);
    window_close(self.work.window);
    const bool stopped = tick_service_stop(self.service, TICK_S(LAST_LINE_S)) == 0;
    const tick_ns sweep_end = tick_deadline(self.service, TICK_S(LAST_SWEEP_S));
    enum outcome left;
    while ((left = leave(&self, sweep_end)) == STORE_RETRY) /* Until the alarm, if it must. */
        sleep_ms(ROUND_MS);
    if (!stopped)
        errx(EXIT_FAILURE, "standard output is blocked in the middle of a line, which will repeat");
    tick_service_destroy(self.service);
    window_destroy(self.work.window);
    positions_destroy(self.work.positions);
    free(self.work.lease.snapshot);
    return left == STORE_OK && !self.has_failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
