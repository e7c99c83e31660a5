/* What follows a change once its slot is unlocked. */
#include "timer/change.h"

#include "timer/frame.h"

enum { LITTER_PER_NUDGE = 4096 };

/* Posted hints need draining, and freed slots leave dead ones, however far the next deadline is. */
static void litter_add(tick_service *service, struct local *local, uint32_t amount) {
    local->litter += amount;
    if (local->litter >= LITTER_PER_NUDGE) {
        local->litter = 0;
        atomic_store(&service->upkeep.nudged, true);
        service->driver->tidy(service);
    }
}

void change_announce(tick_service *service, struct local *local, int64_t deadline) {
    if (deadline < atomic_load(&service->wake_at)) {
        service->driver->wake(service, deadline);
    }
    inbox_reserve(&local->inbox, &service->memory);
    litter_add(service, local, 1);
}

void change_spill(tick_service *service, struct local *local) {
    local_spill(&service->locals, local);
    litter_add(service, local, LOCAL_SLOT_BATCH);
}

COLD void change_wake_waiters(tick_service *service) {
    atomic_fetch_add(&service->freeings, 1);
    park_wake_all(&service->freeings);
}

struct release {
    struct frame frame;
    void (*function)(void *arg, tick_end why);
    void *arg;
    tick_end why;
};

static void release_call(void *context) {
    const struct release *release = context;
    release->function(release->arg, release->why);
}

static void release_finish(void *context) {
    const struct frame *frame = &((const struct release *)context)->frame;
    frame_leave(frame);
    struct change change;
    if (service_check(frame->service) == 0 &&
        change_lock(&change, frame->service, frame->id, TO_DROP)) {
        change_free(&change);
    }
}

/* The slot shows as running meanwhile, and so keeps its generation for those who wait. */
void change_release(tick_service *service, struct local *local, struct hold hold) {
    struct change change = {service, local, hold, TIME_NEVER};
    struct release release = {.frame = {service, slot_held_id(&hold), NULL},
                              .function = change_options(&change)->release,
                              .arg = hold.slot->arg,
                              .why = slot_end_reason(&hold)};
    slot_begin_run(&change.hold);
    change_commit(&change);
    frame_enter(&release.frame);
    thread_guard(release_call, release_finish, &release);
    release_finish(&release);
}
