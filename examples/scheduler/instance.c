/* An instance's life: two repeating timers that keep its leases and its window, and its shutdown.
 *
 *   store lane    renew   every third of a lease
 *                 round   every ROUND_MS: checkpoint, lease slots, refresh the window
 *   output lane   the window's timers
 *   main thread   waits for a signal */
#include "examples/scheduler/instance.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "examples/scheduler/output.h"
#include "examples/scheduler/support.h"
#include "examples/scheduler/window.h"

enum {
    ROUND_MS = 200,
    RENEWALS_PER_LEASE = 3,
    LAST_LINE_S = 2, /* At shutdown, how long a reader has to take the rest of a line. */
    SHUTDOWN_S = 8,
};

/* Used by the store lane and, once that has stopped, by the main thread. */
struct instance {
    struct options options;
    struct store *store;
    struct window *window;
    tick_service *service;
    tick_timer renew_timer, round_timer;
    int64_t token;            /* 0 until it has joined. */
    tick_ns lease_end;        /* No later than the database thinks. */
    uint64_t output_progress; /* At the last renewal. */
    bool has_failed;
};

/* What one round learns about the instances and the slots. */
struct survey {
    int64_t token, horizon_ms;
    int instances, rank; /* The rank is ours among them, or -1. */
    bool has_expired_peer, has_tasks;
    uint64_t held, free, wanted;
};

static void finish(struct instance *self, bool has_failed) {
    self->has_failed |= has_failed;
    tick_cancel(self->service, self->renew_timer);
    tick_cancel(self->service, self->round_timer);
    kill(getpid(), SIGTERM);
}

static void drop_token(struct instance *self) {
    warnx("lease lost: token %" PRId64 " is fenced off; joining again", self->token);
    window_abandon(self->window);
    self->token = 0;
    self->lease_end = 0;
    tick_reset(self->service, self->renew_timer, 0);
}

static enum outcome renew(struct instance *self) {
    /* While the reader takes nothing, let the leases run out, so that others can do the work. */
    const uint64_t progress = output_progress();
    if (progress == self->output_progress && !output_wait(0))
        return STORE_RETRY;

    const int64_t lease_ms = self->options.lease_ms;
    const tick_ns lease_end = tick_deadline(self->service, TICK_MS(lease_ms));
    const struct query query = {.statement = self->token ? SQL_RENEW : SQL_JOIN,
                                .numbers = {self->token ? self->token : lease_ms}};
    int64_t token = 0;
    enum outcome outcome = store_check(self->store);
    if (outcome == STORE_OK)
        outcome = store_get(self->store, query, &token);
    if (outcome != STORE_OK)
        return outcome;
    if (!token) {
        drop_token(self);
        return STORE_OK;
    }
    if (!self->token)
        tick_reset(self->service, self->round_timer, 0);
    self->token = token;
    self->lease_end = lease_end;
    self->output_progress = progress;
    return STORE_OK;
}

static void on_renew(void *arg, const tick_event *event) {
    const enum outcome outcome = renew(arg);
    if (outcome == STORE_RETRY)
        tick_reset(event->service, event->timer, TICK_MS(ROUND_MS));
    else if (outcome == STORE_FAILED)
        finish(arg, true);
}

static void survey_instance(void *context, const char *const *columns) {
    enum { TOKEN, EXPIRED };
    struct survey *survey = context;
    if (column_number(columns[TOKEN]) == survey->token)
        survey->rank = survey->instances++;
    else if (column_number(columns[EXPIRED]))
        survey->has_expired_peer = true;
    else
        survey->instances++;
}

/* Slots are dealt out by rank, so all instances agree on the shares without talking. */
static void survey_slot(void *context, const char *const *columns) {
    enum { SLOT, HOLDER, EARLIEST_MS };
    struct survey *survey = context;
    const int64_t slot = column_number(columns[SLOT]);
    if (!columns[HOLDER])
        survey->free |= SLOT_BIT(slot);
    else if (column_number(columns[HOLDER]) == survey->token)
        survey->held |= SLOT_BIT(slot);
    if (!columns[EARLIEST_MS])
        return;
    survey->has_tasks = true;
    if (survey->rank >= 0 && slot % survey->instances == survey->rank &&
        column_number(columns[EARLIEST_MS]) < survey->horizon_ms)
        survey->wanted |= SLOT_BIT(slot);
}

/* Leases our share of the slots with work. Writes only if that changes something. */
static enum outcome update_leases(struct instance *self, struct survey *survey) {
    struct store *store = self->store;
    enum outcome outcome = store_run(
        store,
        (struct query){.statement = SQL_INSTANCES, .on_row = survey_instance, .context = survey});
    if (outcome == STORE_OK && survey->has_expired_peer && survey->rank >= 0)
        outcome =
            store_run(store, (struct query){.statement = SQL_EVICT, .numbers = {self->token}});
    if (outcome == STORE_OK)
        outcome = store_run(
            store,
            (struct query){.statement = SQL_SLOTS, .on_row = survey_slot, .context = survey});
    /* A slot is handed on only when its last firing is checkpointed, so nothing is repeated. */
    const uint64_t keep = survey->wanted | (survey->held & window_slots(self->window));
    if (outcome == STORE_OK && ((survey->free & keep) || (survey->held & ~keep)))
        outcome = store_run(
            store, (struct query){.statement = SQL_LEASE, .numbers = {self->token, (int64_t)keep}});
    return outcome;
}

static void on_caught_up(void *arg, const tick_event *event) {
    const struct instance *self = arg;
    tick_reset(event->service, self->round_timer, 0);
}

static void on_round(void *arg, const tick_event *event) {
    struct instance *self = arg;
    struct survey survey = {.token = self->token, .rank = -1};
    enum outcome outcome = output_has_failed() ? STORE_FAILED : store_check(self->store);
    if (outcome == STORE_OK && self->token)
        outcome = window_checkpoint(self->window, self->token);
    survey.horizon_ms = wall_clock_ms() + LOOKAHEAD_MS;
    if (outcome == STORE_OK)
        outcome = update_leases(self, &survey);
    if (outcome == STORE_OK && self->token && survey.rank < 0)
        drop_token(self);
    if (outcome == STORE_OK && self->token)
        outcome = window_refresh(self->window, self->token, self->lease_end, survey.wanted,
                                 survey.horizon_ms);

    if (outcome == STORE_FAILED)
        finish(self, true);
    else if (outcome == STORE_OK && self->options.until_empty && !survey.has_tasks)
        finish(self, false);
    else if (outcome == STORE_OK && window_is_behind(self->window)) {
        /* This queues behind the overdue tasks, and starts the next round when they are out. */
        const tick_spec spec = {.callback = on_caught_up, .arg = self, .lane = OUTPUT_LANE};
        must_succeed(tick_schedule(event->service, &spec, NULL));
    }
}

static void start_timers(struct instance *self) {
    tick_spec spec = {.arg = self, .lane = STORE_LANE, .flags = TICK_FIXED_DELAY | TICK_DISARMED};
    spec.callback = on_round;
    spec.period = TICK_MS(ROUND_MS);
    must_succeed(tick_schedule(self->service, &spec, &self->round_timer));
    spec.callback = on_renew;
    spec.period = TICK_MS(self->options.lease_ms) / RENEWALS_PER_LEASE;
    must_succeed(tick_schedule(self->service, &spec, &self->renew_timer));
    /* Armed only now, because each callback uses the other's handle. */
    tick_reset(self->service, self->round_timer, TICK_MS(ROUND_MS));
    tick_reset(self->service, self->renew_timer, 0);
}

/* Checkpoints and gives the leases back. Retries until the alarm, if it must. */
static bool leave(struct instance *self) {
    const struct query query = {.statement = SQL_LEAVE, .numbers = {self->token}};
    for (;;) {
        enum outcome checkpointed = store_check(self->store);
        if (checkpointed == STORE_FAILED)
            return false;
        if (checkpointed == STORE_OK)
            checkpointed = window_checkpoint(self->window, self->token);
        const enum outcome left =
            checkpointed == STORE_RETRY ? STORE_RETRY : store_run(self->store, query);
        if (left != STORE_RETRY)
            return checkpointed == STORE_OK && left == STORE_OK;
        nanosleep(&(struct timespec){.tv_nsec = TICK_MS(ROUND_MS)}, NULL);
    }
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
    self.window = window_create(self.service, store);
    start_timers(&self);

    int signal_number;
    sigwait(&stop_signals, &signal_number);
    signal(SIGALRM, on_shutdown_overdue);
    alarm(SHUTDOWN_S);
    tick_cancel_wait(self.service, self.renew_timer, TICK_NEVER, NULL);
    tick_cancel_wait(self.service, self.round_timer, TICK_NEVER, NULL);
    const bool stopped = tick_service_stop(self.service, TICK_S(LAST_LINE_S)) == 0;
    const bool has_left = !self.token || leave(&self);
    if (!stopped)
        errx(EXIT_FAILURE, "standard output is blocked in the middle of a line, which will repeat");
    tick_service_destroy(self.service);
    window_destroy(self.window);
    return has_left && !self.has_failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
