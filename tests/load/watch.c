/* Counting what overtakes a ready callback, whatever the system's scheduler does.
 *
 * The thread that has taken the callback may be preempted before it starts it, while others go on.
 * So whoever would exceed a bound waits for the callback instead. A fair pool has given it a thread
 * by then. An unfair one has not, and its threads all end up waiting here. */
#include "tests/load/load.h"

enum { WATCH_SHIFT = 32 };
#define WATCH_PATIENCE TICK_S(20)

void watch_count(struct watch *watch, struct rival *rival, int64_t most, const char *what) {
    const int64_t number = watch->ready;
    if (watch->started >= number) {
        return;
    }
    int64_t turns = rival->turns;
    while (turns >> WATCH_SHIFT < number &&
           !atomic_compare_exchange_weak(&rival->turns, &turns, number << WATCH_SHIFT)) {
    }
    if (++rival->turns - (number << WATCH_SHIFT) <= most) {
        return;
    }
    for (const tick_ns limit = os_now() + WATCH_PATIENCE; watch->started < number;) {
        if (os_now() > limit) {
            test_log("More than %lld %s overtook a ready callback.", (long long)most, what);
            CHECK(!"a ready callback is overtaken within its bounds");
        }
        os_sleep(TICK_US(50));
    }
}

static void note_start(void *arg, const tick_event *event) {
    struct watch *watch = arg;
    (void)event;
    watch->started++;
}

/* A direct timer, which the driver reaches just after it has handed the watched one out. It may
 * overtake a burst, so it first takes turns with as many batches as a load can fill. Polling
 * workers give direct timers no precedence, so there it is urgent instead. */
enum { WITNESS_TURNS = 12 };

struct witness {
    struct watch *watch;
    int64_t number;
    int firings;
};

static void note_handed_out(void *arg, const tick_event *event) {
    struct witness *witness = arg;
    if (++witness->firings < WITNESS_TURNS) {
        CHECK_OK(tick_reset(event->service, event->timer, 0));
    } else {
        witness->watch->ready = witness->number;
    }
}

/* Lateness of the driver's thread is no unfairness, so beside a pool the count begins when the
 * callback has been handed out. */
void watch_one(struct load *load, uint64_t lane, uint64_t flags) {
    const struct rig *rig = &load->rig;
    struct watch *watch = &load->watch;
    struct witness witness = {watch, watch->ready + 1, 0};
    const bool skips_driver = (flags & TICK_POSTED) && (OWN_WORKERS & ONLY(rig->venue)) &&
                              rig->driver != TICK_DRIVER_MANUAL;
    const tick_spec spec = {note_start, watch, .lane = lane, .flags = flags};
    CHECK_OK(tick_schedule(rig->service, &spec, NULL));
    if (skips_driver || !(POOLS & ONLY(rig->venue))) {
        watch->ready = witness.number;
    } else {
        const tick_spec direct = {note_handed_out, &witness,
                                  .flags = rig->venue == VENUE_POLLERS ? TICK_URGENT : TICK_DIRECT};
        CHECK_OK(tick_schedule(rig->service, &direct, NULL));
    }
    AWAIT((load_stir(load), watch->ready == witness.number && watch->started == witness.number));
}
