/* Upkeep: compacting the queue, and giving memory back, a bounded slice at a time. A function that
 * ends in _locked needs the queue's lock. */
#ifndef TIMER_UPKEEP_H
#define TIMER_UPKEEP_H

#include <tickpool.h>

#include <stdatomic.h>

enum upkeep_phase { UPKEEP_IDLE, UPKEEP_HEAP, UPKEEP_WHEEL, UPKEEP_TABLE };

struct upkeep {
    _Atomic bool nudged;          /* Set by any thread: there may be something to do. */
    _Atomic uint64_t compactions; /* A statistic, so relaxed. */

    /* Guarded by the queue's lock. */
    enum upkeep_phase phase;
    size_t position; /* In the heap, the wheel or the table. */
    size_t left;     /* Hints to go in the wheel's bucket. */
    bool thorough;   /* Early hints are refiled too, since dead ones can pass for them. */
    bool trimming;   /* This round ends by giving memory back. */
    bool must_look;  /* There has been a nudge since this round began. */
    int64_t resume_at;
    int64_t trim_at;
};

void upkeep_init(struct upkeep *upkeep);

/* Does a slice of whatever `now` calls for. */
void upkeep_step_locked(tick_service *service, int64_t now);

/* When the next slice is wanted. */
int64_t upkeep_next_locked(const struct upkeep *upkeep);

/* For a service with no tick thread: drains, and does a few slices, unless the queue is in use. Any
 * thread may call. */
void upkeep_assist(tick_service *service);

/* Moves what is live in the wheel to the heap, all at once. */
void upkeep_flatten_locked(tick_service *service);

#endif
