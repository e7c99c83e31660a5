/* Brings two services into a known state, for gdb to look at. It prints the handles, and aborts. */
#include <inttypes.h>

#include "tests/tools/support.h"

static atomic_int steps;

/* The script must not mistake these for the library's. */
static volatile struct core { int unrelated; } registry;

static void heartbeat(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
}

static void blocked_callback(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
    count_up(&steps);
    pause();
}

/* Its timer has no options, so it is fired by the shortcut. */
static void abort_callback(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
    abort();
}

static void blocked_release(void *arg, tick_end why) {
    (void)arg;
    (void)why;
    count_up(&steps);
    pause();
}

static tick_timer announce(const char *name, tick_service *service, tick_spec spec) {
    const tick_timer timer = schedule(service, spec);
    printf("%s=%#" PRIx64 "\n", name, timer.id);
    return timer;
}

int main(void) {
    tick_service *real = create((tick_config){.workers = 3});
    announce("plain", real, (tick_spec){heartbeat, (void *)0xa1, .when = HOUR});
    announce(
        "repeating", real,
        (tick_spec){heartbeat, (void *)0xa2, .when = 2 * HOUR, .period = TICK_MS(250), .lane = 42});
    announce("wall", real,
             (tick_spec){heartbeat, (void *)0xa3, .when = HOUR, .flags = TICK_WALL_CLOCK});
    announce("group", real, (tick_spec){.flags = TICK_GROUP | TICK_DISARMED});
    announce("blocked", real, (tick_spec){blocked_callback, (void *)0xa4, .lane = 9});
    announce("releasing", real, (tick_spec){heartbeat, (void *)0xa5, blocked_release, .when = 0});
    tick_cancel(real, announce("cancelled", real, (tick_spec){heartbeat, .when = HOUR}));

    tick_service *manual = create((tick_config){.driver = TICK_DRIVER_MANUAL});
    announce("manual", manual, (tick_spec){heartbeat, (void *)0xa6, .when = TICK_MS(5)});
    announce("never", manual, (tick_spec){heartbeat, (void *)0xa7, .when = TICK_NEVER});
    announce("aborting", manual, (tick_spec){abort_callback, (void *)0xa8, .when = TICK_MS(2)});

    await_count(&steps, 2);
    sleep(1);
    fflush(stdout);
    registry.unrelated++;
    return tick_advance(manual, TICK_MS(2)) != 0;
}
