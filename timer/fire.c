/* A firing is two changes, around the callback: one claims the slot, and one gives it up. */
#include "timer/fire.h"

#include "timer/change.h"
#include "timer/frame.h"

enum {
    BURST = 32, /* Of more hints than this, only one in so many has its lateness recorded. */
    WORD_BITS = 64,
};

struct firing {
    struct frame frame; /* Its id is not 0 from the claim until the finish begins. */
    const struct hint *hints;
    struct turn *turn;
    uint32_t count;

    struct slot *slot;
    tick_callback callback;
    void *arg;
    tick_event event;
    bool waits_after; /* The next period starts when the callback returns. */
    struct watch watch;
};

static void lateness_record(struct local *local, int64_t deadline, int64_t now) {
    const uint64_t late_us = time_between(deadline, now) / TIME_US;
    const uint32_t bits = late_us == 0 ? 0 : WORD_BITS - (uint32_t)__builtin_clzll(late_us);
    const uint32_t bucket = bits < LATENESS_BUCKETS ? bits : LATENESS_BUCKETS - 1;
    local_count(local, COUNT_LATENESS_BUCKET + bucket, 1);
    local_count(local, COUNT_LATENESS_US, (int64_t)late_us);
}

/* A repeating timer is pending again from the moment that its callback starts. */
HOT void repeat(struct firing *firing, struct change *change, int64_t now) {
    const struct options *options = change_options(change);
    firing->event.deadline = options_due(options, change->service->config.seed);
    if (options->repeats) {
        firing->waits_after = options->fixed_delay;
        change_arm(change, options_next(options, now, &firing->event.missed));
        local_count(change->local, COUNT_MISSED, (int64_t)firing->event.missed);
    }
}

/* Wins the race with cancel, reset and stop, or returns false. */
HOT bool claim(struct firing *firing, tick_service *service, const struct hint *hint,
               bool sampled) {
    if (!service_is_running(service)) {
        return false;
    }
    struct slot *slot = table_slot(&service->table, hint_index(hint));
    /* The clock may be the host's, so it is read before the lock. */
    const int64_t now = sampled || slot_has_options(slot) ? service_now(service) : hint->deadline;
    struct change change = change_begin(service);
    if (!slot_claim(&change.hold, slot, hint)) {
        change_abandon(&change);
        return false;
    }
    if (!service_is_running(service)) {
        change_commit(&change);
        return false;
    }
    slot_begin_run(&change.hold);
    local_count(change.local, COUNT_PENDING, -1);
    local_count(change.local, COUNT_FIRED, 1);
    firing->frame.id = slot_held_id(&change.hold);
    firing->slot = slot;
    firing->callback = change_callback(&change);
    firing->arg = slot->arg;
    firing->event = (tick_event){service, {firing->frame.id}, hint->deadline, 0};
    firing->waits_after = false;
    if (change_is(&change, SLOT_OPTIONS)) {
        repeat(firing, &change, now);
    }
    if (sampled) {
        lateness_record(change.local, firing->event.deadline, now);
    }
    change_commit(&change);
    return true;
}

/* Files what was armed during the run, or ends the timer. */
HOT void finish(struct firing *firing, tick_service *service) {
    const uint64_t id = firing->frame.id;
    firing->frame.id = 0;
    if (UNLIKELY(service_check(service) != 0)) {
        return; /* The callback forked, and this is the child. */
    }
    if (UNLIKELY(service->config.watchdog.after != 0)) {
        watchdog_unwatch(&service->watchdog, &firing->watch);
    }
    const int64_t now = firing->waits_after ? service_now(service) : 0;
    struct change change = change_begin(service);
    slot_lock(&change.hold, firing->slot, id, TO_DROP);
    slot_end_run(&change.hold);
    local_count(change.local, COUNT_FINISHED, 1);
    if (!change_is(&change, SLOT_PENDING | SLOT_REUSABLE) || !service_is_running(service)) {
        if (LIKELY(!change_is(&change, SLOT_ENDED))) {
            change_end(&change, change_natural_end(&change));
        }
    } else if (firing->waits_after && change_is(&change, SLOT_CURRENT)) {
        change_arm(&change, time_add(now, change_options(&change)->period));
    } else if (slot_refile(&change.hold)) {
        change_post(&change);
    }
    change_retire(&change);
}

static void fire_each(void *context) {
    struct firing *firing = context;
    tick_service *service = firing->frame.service;
    const struct hint *hints = firing->hints;
    const uint32_t count = firing->turn->job->count;
    for (uint32_t item = 0; turn_take(firing->turn, &item);) {
        queue_prefetch(&service->table, hints, item, count);
        if (claim(firing, service, &hints[item], count <= BURST || item % BURST == 0)) {
            firing->count++;
            if (UNLIKELY(service->config.watchdog.after != 0)) {
                watchdog_watch(&service->watchdog, &firing->watch, firing->event.timer,
                               firing->callback);
            }
            firing->callback(firing->arg, &firing->event);
            finish(firing, service);
        }
    }
}

static COLD void fire_interrupted(void *context) {
    struct firing *firing = context;
    if (firing->frame.id != 0) {
        finish(firing, firing->frame.service);
    }
    frame_leave(&firing->frame);
}

uint32_t fire_turn(tick_service *service, const struct hint *hints, struct turn *turn) {
    struct firing firing = {.frame = {.service = service}, .hints = hints, .turn = turn};
    frame_enter(&firing.frame);
    thread_guard(fire_each, fire_interrupted, &firing);
    frame_leave(&firing.frame);
    return firing.count;
}
