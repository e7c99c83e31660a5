/* A heartbeat, and an idle thread to compare it with. */
#include "bench/host/pause.h"

#define PERIOD (1 * MS)

/* Written by the one thread that beats, and read once that has stopped. */
struct gaps {
    alignas(APART) int64_t last;
    int64_t longest;
};

static struct gaps heartbeat_gaps, idle_gaps;
static tick_service *watched;
static tick_timer heartbeat;
static pthread_t idler;
static _Atomic bool stopping;

static void gap_end(struct gaps *gaps) {
    const int64_t now = clock_now();
    if (now - gaps->last > gaps->longest) {
        gaps->longest = now - gaps->last;
    }
    gaps->last = now;
}

static void beat(void *gaps, const tick_event *event) {
    (void)event;
    gap_end(gaps);
}

static void *idle(void *gaps) {
    while (!stopping) {
        sleep_for(PERIOD);
        gap_end(gaps);
    }
    return NULL;
}

void pause_begin(tick_service *service) {
    idle_gaps.last = clock_now();
    must(pthread_create(&idler, NULL, idle, &idle_gaps) == 0, "pthread_create");
    watched = service;
    if (watched) {
        const tick_spec spec = {.callback = beat,
                                .arg = &heartbeat_gaps,
                                .when = PERIOD,
                                .period = PERIOD,
                                .flags = TICK_DIRECT};
        heartbeat_gaps.last = clock_now();
        must(tick_schedule(watched, &spec, &heartbeat) == 0, "tick_schedule");
    }
}

void pause_end(const struct run *run) {
    if (watched) {
        must(tick_cancel_wait(watched, heartbeat, TICK_NEVER, NULL) == 0, "tick_cancel_wait");
        gap_end(&heartbeat_gaps); /* A stall that has not ended counts too. */
        RECORD(run, "heartbeat", heartbeat_gaps.longest);
    }
    stopping = true;
    pthread_join(idler, NULL);
    RECORD(run, "idle", idle_gaps.longest);
    if (poll_longest()) {
        RECORD(run, "poll", poll_longest());
    }
}
