/* The record of events, and the search for an order that the contract allows. */
#include "tests/schedule/history.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/schedule/contract.h"
#include "tests/schedule/machine/atomics.h"
#include "tests/schedule/machine/scheduler.h"

enum { EVENTS_MOST = 512, PER_TIMER_MOST = 64 };

static struct event events[EVENTS_MOST];
static int event_count;
static uint32_t rank, last_idle;

static void describe(const char *prefix, const struct event *event) {
    static const char *const names[] = {
        "start",      "cancel", "cancel_wait", "disarm",  "reset", "set_period", "is_pending",
        "is_current", "fire",   "finish",      "release", "stop",  "idle"};
    trace("%s [%u, %d] %s, timers %#x, instant %" PRId64 ", period %" PRId64 ", flags %#" PRIx64
          ": %" PRId64,
          prefix, event->began, (int)event->ended, names[event->kind], event->timers,
          event->instant, event->period, event->flags, event->result);
}

void history_reset(void) {
    event_count = 0;
    rank = last_idle = 0;
}

struct event *history_begin(struct event event) {
    REQUIRE(event_count < EVENTS_MOST, "too many events");
    event.began = ++rank;
    event.began_at = now;
    event.ended = UINT32_MAX;
    event.ended_at = TICK_NEVER;
    events[event_count] = event;
    if (tracing) {
        describe("begins", &event);
    }
    return &events[event_count++];
}

void history_end(struct event *event, int64_t result) {
    atomics_flush();
    event->result = result;
    event->ended = ++rank;
    event->ended_at = now;
    if (tracing) {
        describe("ends  ", event);
    }
}

void history_fire(uint32_t timers, const tick_event *event) {
    struct event *fire =
        history_begin((struct event){EVENT_FIRE, timers, .instant = event->deadline});
    fire->began = last_idle + 1;
    fire->began_at = event->deadline;
    history_end(fire, (int64_t)event->missed);
}

void history_finish(uint32_t timers, tick_ns returned_at) {
    history_begin((struct event){EVENT_FINISH, timers, .instant = returned_at});
}

void history_idle(uint32_t timers, tick_ns until) {
    rank++;
    for (int i = 0; i < event_count; i++) {
        if (events[i].kind == EVENT_FINISH && events[i].ended > rank) {
            events[i].ended = rank;
        }
    }
    if (timers != 0) {
        history_end(history_begin((struct event){EVENT_IDLE, timers, .instant = until}), 0);
    }
    last_idle = rank;
}

struct search {
    int count;
    const struct event *events[PER_TIMER_MOST];
    uint64_t before[PER_TIMER_MOST]; /* The events that each must follow. */
};

static bool can_order(const struct search *search, uint64_t left, struct timer_state state) {
    for (uint64_t untried = left; untried != 0; untried &= untried - 1) {
        const int i = __builtin_ctzll(untried);
        struct timer_state next = state;
        if ((search->before[i] & left) == 0 && contract_allows(&next, search->events[i]) &&
            can_order(search, left & ~(UINT64_C(1) << i), next)) {
            return true;
        }
    }
    return left == 0;
}

static bool precedes(const struct event *a, const struct event *b) {
    const bool one_series =
        a->kind == b->kind && (a->kind == EVENT_FIRE || a->kind == EVENT_FINISH);
    return a->ended < b->began || a->ended_at < b->began_at || (one_series && a < b);
}

void history_check(int timer) {
    struct search search = {0};
    for (int i = 0; i < event_count; i++) {
        if (events[i].timers >> timer & 1) {
            REQUIRE(search.count < PER_TIMER_MOST - 1, "too many events");
            search.events[search.count++] = &events[i];
        }
    }
    for (int i = 0; i < search.count; i++) {
        for (int j = 0; j < search.count; j++) {
            search.before[i] |= (uint64_t)precedes(search.events[j], search.events[i]) << j;
        }
    }
    if (!can_order(&search, (UINT64_C(1) << search.count) - 1, (struct timer_state){0})) {
        for (int i = 0; i < search.count; i++) {
            describe("found", search.events[i]);
        }
        fail("timer %#x breaks the contract in every order of these events", 1U << timer);
    }
}
