/* The end of a timer's life: running its release, and freeing its slot. */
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

/* Frees the slot of a timer whose release has run, and retires the groups that were waiting. */
void release_finish(struct core *core, uint64_t id);

/* The same for a `struct release` that has ended its thread. */
void release_interrupted(void *context);

static inline void release_invoke(void *context) {
    const struct release *release = context;
    handover(release->frame.core, HANDOVER_RELEASE_BEGINS, release->frame.id);
    release->function(release->arg, release->why);
    handover(release->frame.core, HANDOVER_TIMER_USED, release->frame.id);
}

/* Runs the release of the timer `id`, whose slot shows as ended and running, outside any change. */
HOT void release_call(struct core *core, uint64_t id, release_hook function, void *arg,
                      tick_end why) {
    struct release release = {{.core = core, .id = id}, function, arg, why};
    frame_enter(&release.frame);
    thread_guard(release_invoke, release_interrupted, &release);
    frame_leave(&release.frame);
}

/* change_complete's work for a timer with a release or links. Returns the change's new `local`. */
struct local *release_and_free(struct core *core, struct local *local, struct locked_slot locked);

/* Unlocks. If the timer has ended, is not running and has no children, also runs its release and
 * frees its slot, and likewise for its parent. */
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
