/* The record of events, and the search for an order that the contract allows. */
#include "tests/schedule/history.h"

#include <inttypes.h>
#include <string.h>

#include "tests/schedule/contract.h"
#include "tests/schedule/machine/random.h"
#include "tests/schedule/machine/scheduler.h"
#include "tests/schedule/machine/system.h"

enum { EVENTS_MOST = 512, PER_FAMILY_MOST = 127, DEAD_ENDS = 1 << 16 };

static struct event events[EVENTS_MOST];
static int event_count;
static uint32_t rank, last_idle;

static void describe(const char *prefix, const struct event *event) {
    static const char *const names[] = {
        "start",      "cancel",     "cancel_wait", "disarm",      "reset",   "set_period",
        "is_pending", "is_current", "trigger",     "disarm_wait", "give_up", "wait",
        "group_wait", "fire",       "return",      "expire",      "release", "stop",
        "finish",     "idle",       "awaits",      "awaits_child"};
    trace("%s [%u, %d] %s, timers %#x, instant %" PRId64 ", period %" PRId64 ", flags %#" PRIx64
          ", ancestors %#x"
          ": %" PRId64,
          prefix, event->began, (int)event->ended, names[event->kind], event->timers,
          event->instant, event->period, event->flags, event->ancestors, event->result);
}

void history_reset(void) {
    event_count = 0;
    rank = last_idle = 0;
}

struct event *history_begin(struct event event) {
    REQUIRE(event_count < EVENTS_MOST, "too many events");
    system_see_returned();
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
    system_note_return();
    event->result = result;
    event->ended = ++rank;
    event->ended_at = now;
    if (tracing) {
        describe("ends  ", event);
    }
}

void history_add_beside(const struct event *event, enum event_kind kind) {
    struct event *beside = history_begin(*event);
    beside->kind = kind;
    beside->began = event->began;
    beside->began_at = event->began_at;
    history_end(beside, 0);
}

uint32_t history_rank(void) {
    return rank;
}

bool history_was_idle_since(uint32_t earlier_rank) {
    return last_idle > earlier_rank;
}

void history_fire(uint32_t timers, const tick_event *event) {
    struct event *fire =
        history_begin((struct event){EVENT_FIRE, timers, .instant = event->deadline});
    fire->began = last_idle + 1;
    fire->began_at = event->deadline;
    history_end(fire, (int64_t)event->missed);
}

void history_return(uint32_t timers, tick_ns returned_at) {
    history_begin((struct event){EVENT_RETURN, timers, .instant = returned_at});
}

void history_expiry(uint32_t timers) {
    struct event *expiry = history_begin((struct event){EVENT_EXPIRE, timers, .instant = now});
    expiry->began = 0;
    expiry->began_at = 0;
    history_end(expiry, 0);
}

/* One that follows another, with no event between them, only makes that one longer. */
void history_idle(uint32_t timers, tick_ns until) {
    struct event *last = event_count > 0 ? &events[event_count - 1] : NULL;
    if (last != NULL && last->kind == EVENT_IDLE && last->ended == rank && last->timers == timers) {
        last->instant = until;
        return;
    }
    for (int i = 0; i < event_count; i++) {
        if (events[i].kind == EVENT_RETURN && events[i].ended > rank) {
            events[i].ended = ++rank;
        }
    }
    if (timers != 0) {
        history_end(history_begin((struct event){EVENT_IDLE, timers, .instant = until}), 0);
    }
    last_idle = rank;
}

/* ---- The search ---- */

__extension__ typedef unsigned __int128 event_set;

struct search {
    uint32_t family;
    uint64_t number;
    int count;
    const struct event *events[PER_FAMILY_MOST];
    event_set before[PER_FAMILY_MOST]; /* The events that each must follow. */
};

/* Hashes of the positions from which no order exists. */
static uint64_t dead_ends[DEAD_ENDS];

static event_set set_of(int member) {
    return (event_set)1 << member;
}

static uint64_t position_hash(const struct search *search, event_set left,
                              const struct family_state *state) {
    uint64_t hash = random_mix(random_mix(search->number) ^ (uint64_t)left);
    hash = random_mix(hash ^ (uint64_t)(left >> 64));
    for (uint32_t rest = search->family; rest != 0; rest &= rest - 1) {
        uint64_t words[sizeof(struct timer_state) / sizeof(uint64_t)];
        memcpy(words, &state->timers[__builtin_ctz(rest)], sizeof words);
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            hash = random_mix(hash ^ words[i]);
        }
    }
    return hash;
}

static bool can_order(const struct search *search, event_set left,
                      const struct family_state *state) {
    const uint64_t hash = position_hash(search, left, state);
    if (left == 0 || dead_ends[hash % DEAD_ENDS] == hash) {
        return left == 0;
    }
    for (int i = 0; i < search->count; i++) {
        if ((left & set_of(i)) && (search->before[i] & left) == 0) {
            struct family_state next = *state;
            if (contract_allows(&next, search->family, search->events[i]) &&
                can_order(search, left & ~set_of(i), &next)) {
                return true;
            }
        }
    }
    dead_ends[hash % DEAD_ENDS] = hash;
    return false;
}

static bool precedes(const struct event *a, const struct event *b) {
    const bool one_series = a->kind == b->kind && a->timers == b->timers &&
                            (a->kind == EVENT_FIRE || a->kind == EVENT_RETURN);
    return a->ended < b->began || a->ended_at < b->began_at || (one_series && a < b);
}

void history_check(uint32_t family) {
    static uint64_t searches;
    struct search search = {.family = family, .number = ++searches};
    for (int i = 0; i < event_count; i++) {
        if (events[i].timers & family) {
            REQUIRE(search.count < PER_FAMILY_MOST, "too many events");
            search.events[search.count++] = &events[i];
        }
    }
    for (int i = 0; i < search.count; i++) {
        for (int j = 0; j < search.count; j++) {
            search.before[i] |= precedes(search.events[j], search.events[i]) ? set_of(j) : 0;
        }
    }
    if (!can_order(&search, set_of(search.count) - 1, &(const struct family_state){0})) {
        for (int i = 0; i < search.count; i++) {
            describe("found", search.events[i]);
        }
        fail("every order of these events of timers %#x breaks the contract", family);
    }
}
