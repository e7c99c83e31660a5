/* Follows, checkpoints and leases. */
#include "scheduler/round.h"

#include <inttypes.h>

#include "scheduler/output.h"
#include "scheduler/store/schema.h"
#include "scheduler/support.h"

bool round_is_current(const struct work *work) {
    return work->lease.token && work->session == store_session(work->lease.store);
}

void round_permit(struct work *work) {
    window_permit(work->window, work->followed, work->lease.end);
}

static void work_on(struct work *work, uint64_t slots) {
    loader_reset(&work->loader);
    work->lease.slots = slots;
    work->sweeper.reached = KEY_BEFORE_ALL;
}

/* What has been written stays, for a checkpoint under the next token, so that even instances that
 * keep evicting each other make progress. */
static enum outcome drop_token(struct work *work) {
    work_on(work, 0);
    const int64_t token = work->lease.token;
    TRY(lease_leave(&work->lease));
    warnx("lease lost: token %" PRId64 " is fenced off; joining again", token);
    return STORE_OK;
}

/* On a new connection the server may have lost commits, and with them deletions that the window
 * reflects, so it is loaded again. The positions hold only if the server still has the snapshot. */
static enum outcome follow(struct work *work) {
    const bool has_reconnected = !round_is_current(work);
    if (has_reconnected)
        work_on(work, 0);
    const tick_ns began = tick_now(work->lease.service);
    bool is_fenced;
    TRY(loader_follow(&work->loader, &is_fenced));
    if (is_fenced && !round_is_current(work))
        positions_forget(work->positions);
    if (is_fenced)
        return drop_token(work);
    work->followed = began;
    work->session = store_session(work->lease.store);
    round_permit(work);
    return STORE_OK;
}

static enum outcome join(struct work *work) {
    TRY(lease_join(&work->lease));
    if (!round_is_current(work))
        positions_forget(work->positions);
    work->session = store_session(work->lease.store);
    return STORE_OK;
}

/* Syncs the output, and only then saves how far it had got. */
static enum outcome checkpoint(struct work *work) {
    size_t count = positions_seal(work->positions);
    if (count && !output_sync())
        return STORE_FAILED;
    for (int64_t is_saved = true; count && is_saved; count--) {
        const struct position position = positions_oldest(work->positions);
        TRY(store_get(work->lease.store,
                      (struct query){.statement = SQL_SAVE,
                                     .token = work->lease.token,
                                     .slots = position.slots,
                                     .key = position.key,
                                     .snapshot = position.snapshot},
                      &is_saved));
        if (is_saved)
            positions_pop(work->positions);
    }
    round_permit(work);
    return STORE_OK;
}

/* A position holds for one set of slots, so with another set the window starts over. */
static enum outcome take_share(struct work *work) {
    struct survey survey;
    TRY(lease_survey(&work->lease, &survey));
    if (survey.held == survey.wanted && survey.held == work->lease.slots)
        return STORE_OK;

    /* A slot is handed on only when its last firing is checkpointed, so nothing is repeated. */
    work_on(work, 0);
    TRY(checkpoint(work));
    if (positions_pass(work->positions, KEY_BEFORE_ALL))
        return STORE_OK;
    if (survey.held != survey.wanted) {
        TRY(lease_take(&work->lease, survey.wanted));
        TRY(lease_survey(&work->lease, &survey));
    }
    /* The changes must start after the last holder's snapshot, or they would bring what it fired.
     */
    TRY(follow(work));
    if (work->lease.token)
        work_on(work, survey.held);
    return STORE_OK;
}

static enum outcome follow_and_checkpoint(struct work *work, bool may_join) {
    TRY(schema_prepare(work->lease.store, false));
    if (work->lease.token)
        TRY(follow(work));
    if (!work->lease.token && may_join)
        TRY(join(work));
    return work->lease.token ? checkpoint(work) : STORE_OK;
}

enum outcome round_run(struct work *work, bool may_join) {
    TRY(follow_and_checkpoint(work, may_join));
    return work->lease.token ? take_share(work) : STORE_OK;
}

enum outcome round_run_last(struct work *work) {
    work->loader.end = KEY_BEFORE_ALL;
    return follow_and_checkpoint(work, positions_pass(work->positions, KEY_BEFORE_ALL));
}
