/* Paces the work on the store.
 *
 *   every ROUND_MS    follow the log, which permits firing; checkpoint; hand over or take slots
 *   every second      renew the lease; prune the log
 *   between those     load a page; reschedule or delete a batch */
#include "scheduler/work.h"

#include "scheduler/settle.h"
#include "scheduler/store/schema.h"
#include "scheduler/support.h"

enum {
    ROUND_MS = 200,
    RENEWALS_PER_LEASE = 3,
    MAX_RENEWAL_PAUSE_MS = MS_PER_S,
    PRUNE_PAUSE_MS = MS_PER_S,
    PRUNE_ROWS = 50000,
    MAX_SWEEP_DELAY_MS = 1500, /* How long late tasks may keep deletions waiting. */
    HANDOVER_MS = MS_PER_S,    /* How long a slot may wait, unfired, for its answers. */
    OFFER_PAUSE_MS = 3 * MS_PER_S,
    OFFER_STRIDE = 23,
};

void work_init(struct work *work, struct store *store, struct window *window,
               const struct sink *sink, const struct options *options) {
    *work = (struct work){
        .options = options,
        .sink = sink,
        .window = window,
        .lease = {.store = store, .length_ms = options->lease_ms},
        .loader = {.lease = &work->lease,
                   .window = window,
                   .memory = {.window = window, .cap_mb = options->memory_mb},
                   .cursor = key_at(INT64_MIN)},
        .unsaved_ms = INT64_MAX,
    };
    checkpoints_init(&work->checkpoints, &work->lease, window);
}

static void permit(struct work *work) {
    window_permit(work->window, work->followed_ms, work->lease.end_ms);
}

static void report_unsaved(struct work *work) {
    const struct task *oldest = work->retries.first;
    window_set_unsaved(work->window,
                       smaller(work->unsaved_ms, oldest ? oldest->retry->answered_ms : INT64_MAX));
}

/* While the reader takes nothing, the lease runs out, so that others can do the work. */
static bool is_stuck(const struct work *work) {
    return sink_state.is_blocked && sink_state.progress == work->progress;
}

/* The log may have gone on without this instance, so nothing that it knew of a row still holds. */
static enum outcome drop_token(struct work *work) {
    loader_reset(&work->loader);
    checkpoints_clear(&work->checkpoints);
    chain_join(&work->retries, &work->locked);
    for (struct task *task; (task = chain_pop(&work->retries));)
        window_free(work->window, task);
    work->unsaved_ms = INT64_MAX;
    work->leaving = 0;
    work->pruned = 0;
    report_unsaved(work);
    work->lease.end_ms = 0;
    work->lease.slots = 0;
    TRY(store_do(work->lease.store, SQL_COMMIT));
    TRY(lease_leave(&work->lease));
    warnx("lease lost: this instance was evicted, or the store went back; joining again");
    return STORE_RETRY;
}

/* Begins a transaction, and brings the window up to it. */
static enum outcome follow(struct work *work, enum statement begin) {
    bool is_fenced;
    TRY(store_do(work->lease.store, begin));
    TRY(loader_follow(&work->loader, &is_fenced));
    return is_fenced ? drop_token(work) : STORE_OK;
}

static enum outcome load(struct work *work, bool is_round) {
    const int64_t began_ms = steady_ms();
    work->has_more_to_load = false;
    TRY(follow(work, SQL_BEGIN_READ));
    const uint64_t gained = work->lease.slots & ~work->loader.slots & ~work->leaving;
    if (gained) {
        TRY(checkpoints_adopt(&work->checkpoints, gained));
        loader_add_slots(&work->loader, gained);
    }
    if (is_round) {
        TRY(loader_verify(&work->loader));
        work->followed_ms = began_ms;
        permit(work);
    }
    TRY(loader_extend(&work->loader, &work->has_more_to_load));
    return store_do(work->lease.store, SQL_COMMIT);
}

/* Sorts the finished tasks, syncs the output, and only then saves those that are done. */
static enum outcome checkpoint(struct work *work) {
    int64_t since_ms;
    struct chain finished = window_collect(work->window, &since_ms), done = {0};
    for (struct task *task; (task = chain_pop(&finished));) {
        if (task->is_void)
            window_free(work->window, task);
        else
            chain_push(task->retry ? &work->retries : &done, task);
    }
    if (done.first)
        work->unsaved_ms = smaller(work->unsaved_ms, since_ms);
    checkpoints_add(&work->checkpoints, &done);
    if (work->unsaved_ms != INT64_MAX) {
        if (work->sink->sync && !work->sink->sync())
            return STORE_FAILED;
        TRY(checkpoints_save(&work->checkpoints, work->loader.position_number));
        work->unsaved_ms = INT64_MAX;
    }
    report_unsaved(work);
    return STORE_OK;
}

/* Stops firing the slots that are beyond its share. Each offer starts at another slot. */
static void offer_slots(struct work *work) {
    const int excess = lease_excess(&work->lease);
    if (excess <= 0 || work->leaving || steady_ms() < work->next_offer_ms)
        return;
    work->offers = (work->offers + OFFER_STRIDE) % SLOTS;
    work->leaving = slots_pick(work->lease.slots, excess, work->offers);
    loader_drop_slots(&work->loader, work->leaving);
    work->leaving_ms = steady_ms();
}

/* A slot is handed on only when all that it fired is saved, so nothing is repeated. One with a slow
 * task is taken back, so that its other tasks do not wait. */
static void release_slots(struct work *work) {
    const uint64_t idle = work->leaving & ~window_busy_slots(work->window);
    if (idle)
        checkpoints_disown(&work->checkpoints, idle);
    work->lease.slots &= ~idle;
    work->leaving &= ~idle;
    if (work->leaving && steady_ms() > work->leaving_ms + HANDOVER_MS) {
        loader_add_slots(&work->loader, work->leaving);
        work->leaving = 0;
        work->next_offer_ms = steady_ms() + OFFER_PAUSE_MS;
    }
}

static enum outcome run_round(struct work *work) {
    struct lease *lease = &work->lease;
    TRY(schema_prepare(lease->store, false));
    if (work->options->until_empty && window_busy_slots(work->window) == 0 &&
        TAILQ_EMPTY(&work->checkpoints.saved)) {
        int64_t is_empty;
        TRY(store_get(lease->store, (struct query){.statement = SQL_IS_EMPTY}, &is_empty));
        work->is_empty = is_empty;
    }
    if (!lease->token && !is_stuck(work))
        TRY(lease_join(lease));
    if (!lease->token)
        return checkpoint(work); /* Every task is void, so this only frees them. */
    TRY(load(work, true));
    TRY(lease_survey(lease));
    offer_slots(work);
    TRY(checkpoint(work));
    release_slots(work);
    const uint64_t held = lease->slots;
    TRY(lease_settle(lease));
    work->has_more_to_load |= lease->slots != held;
    return STORE_OK;
}

static enum outcome renew(struct work *work) {
    const uint64_t progress = sink_state.progress;
    const int64_t pause_ms =
        smaller(work->lease.length_ms / RENEWALS_PER_LEASE, MAX_RENEWAL_PAUSE_MS);
    work->next_renewal_ms = steady_ms() + smaller(pause_ms, ROUND_MS);
    if (is_stuck(work)) {
        if (work->lease.end_ms && steady_ms() >= work->lease.end_ms) {
            warnx("nothing has been read for a whole lease: other instances may take the work");
            work->lease.end_ms = 0;
        }
        return STORE_OK;
    }
    TRY(lease_renew(&work->lease, work->loader.position_number));
    work->next_renewal_ms = steady_ms() + pause_ms;
    work->progress = progress;
    permit(work);
    return STORE_OK;
}

static bool on_pruned(void *context, const struct column *columns) {
    struct work *work = context;
    if (column_number(columns[0]) >= PRUNE_ROWS)
        work->next_prune_ms = 0;
    work->pruned = column_number(columns[1]);
    return true;
}

/* The oldest instance deletes what all have read. */
static enum outcome prune(struct work *work) {
    work->next_prune_ms = steady_ms() + PRUNE_PAUSE_MS;
    if (work->lease.rank != 0)
        return STORE_OK;
    return store_run(work->lease.store, (struct query){.statement = SQL_PRUNE,
                                                       .number = work->pruned,
                                                       .rows = PRUNE_ROWS,
                                                       .on_row = on_pruned,
                                                       .context = work});
}

static enum outcome reschedule(struct work *work, struct chain *source) {
    struct chain batch = {0};
    for (int64_t bytes = 0; source->first && batch.count < BATCH_ROWS && bytes < BATCH_BYTES;) {
        chain_push(&batch, chain_pop(source));
        bytes += (int64_t)batch.last->id_size + batch.last->payload_size;
    }
    const struct query query = {
        .statement = SQL_RESCHEDULE, .token = work->lease.token, .number = work->options->attempts};
    const enum outcome outcome = settle_tasks(work->lease.store, query, NULL, work->window, &batch);
    if (outcome == STORE_OK) {
        chain_join(&work->locked, &batch);
        work->has_more_to_load = true; /* The log brings them back. */
    } else {
        chain_join(&batch, source);
        chain_join(source, &batch);
    }
    report_unsaved(work);
    return outcome;
}

/* Reschedules a batch of `retries`, or deletes one if that is null. Where rows have no versions,
 * the log is read to its end under the write lock, which makes every changed task void. */
static enum outcome write_batch(struct work *work, struct chain *retries) {
    struct store *store = work->lease.store;
    TRY(store_has_one_writer(store) ? follow(work, SQL_BEGIN_WRITE)
                                    : store_do(store, SQL_BEGIN_WRITE));
    const int64_t began_ms = steady_ms();
    TRY(retries ? reschedule(work, retries) : checkpoints_sweep(&work->checkpoints));
    /* Together the instances leave SQLite's other writers at least a third of the time. */
    if (store_has_one_writer(store))
        work->next_write_ms =
            steady_ms() + (steady_ms() - began_ms) * (3 * work->lease.instances - 2) / 2;
    return STORE_OK;
}

/* For a while, deletions give way to tasks that are late. */
static bool should_sweep(const struct work *work) {
    const struct checkpoint *next = checkpoints_next(&work->checkpoints);
    return next &&
           (steady_ms() > next->made_ms + MAX_SWEEP_DELAY_MS || !loader_is_late(&work->loader));
}

static bool has_writes(const struct work *work) {
    return work->retries.first || should_sweep(work) || steady_ms() >= work->next_prune_ms;
}

static enum outcome write_next(struct work *work) {
    if (steady_ms() >= work->next_prune_ms)
        TRY(prune(work));
    if (work->retries.first)
        TRY(write_batch(work, &work->retries));
    return should_sweep(work) ? write_batch(work, NULL) : STORE_OK;
}

static enum outcome step(struct work *work) {
    if (work->lease.token && steady_ms() >= work->next_renewal_ms && renew(work) == STORE_FAILED)
        return STORE_FAILED;
    if (steady_ms() >= work->next_round_ms) {
        enum outcome outcome = run_round(work);
        if (outcome == STORE_OK && work->locked.first)
            outcome = write_batch(work, &work->locked);
        work->next_round_ms = steady_ms() + ROUND_MS;
        TRY(outcome);
    } else if (work->lease.token && work->has_more_to_load) {
        TRY(load(work, false));
    }
    return work->lease.token && steady_ms() >= work->next_write_ms ? write_next(work) : STORE_OK;
}

bool work_step(struct work *work, int64_t *next_ms) {
    const enum outcome outcome = step(work);
    if (outcome == STORE_RETRY)
        work->next_write_ms = steady_ms() + ROUND_MS;
    *next_ms = work->next_round_ms;
    if (work->lease.token) {
        *next_ms = smaller(*next_ms, work->has_more_to_load ? 0 : work->next_renewal_ms);
        if (has_writes(work))
            *next_ms = smaller(*next_ms, work->next_write_ms);
    }
    return outcome != STORE_FAILED;
}

enum outcome work_finish(struct work *work, int64_t sweep_end_ms) {
    if (!work->lease.token)
        return STORE_OK;
    TRY(schema_prepare(work->lease.store, false));
    const enum outcome saved = checkpoint(work);
    if (saved == STORE_FAILED && sink_state.has_failed)
        return lease_leave(&work->lease);
    TRY(saved);
    chain_join(&work->retries, &work->locked);
    while (work->retries.first)
        TRY(write_batch(work, &work->retries));
    while (checkpoints_next(&work->checkpoints) && steady_ms() < sweep_end_ms)
        TRY(write_batch(work, NULL));
    return lease_leave(&work->lease);
}
