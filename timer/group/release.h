/* The last steps in a timer's life are to run its release and to free its slot. */
#ifndef TIMER_GROUP_RELEASE_H
#define TIMER_GROUP_RELEASE_H

#include "timer/core/change.h"
#include "timer/group/family.h"
#include "timer/thread/frame.h"

struct release {
    struct frame frame;
    release_hook function;
    void *arg;
    tick_end why;
};

/* Frees the slot of a timer whose release has run. Also releases and frees the ended ancestors that
 * were waiting only for this timer. */
void release_finish(struct core *core, uint64_t id);

/* Cleans up after a release that has ended its thread, and then calls release_finish. `context` is
 * the `struct release`. */
void release_interrupted(void *context);

static inline void release_invoke(void *context) {
    const struct release *release = context;
    handover(release->frame.core, HANDOVER_RELEASE_BEGINS, release->frame.id);
    release->function(release->arg, release->why);
    handover(release->frame.core, HANDOVER_TIMER_USED, release->frame.id);
}

/* Runs the release of the timer `id`, whose slot shows as ended and running. The caller must be
 * outside any change. */
HOT void release_call(struct core *core, uint64_t id, release_hook function, void *arg,
                      tick_end why) {
    struct release release = {{.core = core, .id = id}, function, arg, why};
    frame_enter(&release.frame);
    thread_guard(release_invoke, release_interrupted, &release);
    frame_leave(&release.frame);
}

/* Does the work of change_complete for an ended timer that has a release or links. Returns the new
 * value for the change's `local`. */
struct local *release_and_free(struct core *core, struct local *local, struct locked_slot locked);

/* Completes a change: unlocks the timer and, if the timer has ended, is not running and has no
 * children, runs its release and frees its slot. If that leaves an ended parent with no children,
 * the parent is completed too. */
HOT void change_complete(struct change *change) {
    if (UNLIKELY(!change_is(change, SLOT_ENDED) || change_is(change, SLOT_RUNNING))) {
        change_unlock(change);
    } else if (change_is(change, SLOT_RELEASE | SLOT_LINKED)) {
        change->local = release_and_free(change->core, change->local, change->locked);
    } else {
        change_free(change);
    }
}

#endif
