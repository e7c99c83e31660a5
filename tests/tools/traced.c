/* Passes each probe, by the shortcuts and by the general paths, and prints what a tracer must see.
 * On the manual clock, deadlines and lateness are exact. */
#include <inttypes.h>
#include <sys/sdt.h>

#include "tests/tools/support.h"

static void slow_callback(void *arg, const tick_event *event) {
    (void)arg;
    (void)event;
    usleep(20000);
}

static void release(void *arg, tick_end why) {
    (void)arg;
    (void)why;
}

static void expect(const char *probe, tick_timer timer, tick_ns time) {
    printf("expected %s %" PRIu64 " %" PRId64 "\n", probe, timer.id, time);
}

static tick_timer arm(tick_service *service, tick_spec spec) {
    spec.callback = slow_callback;
    const tick_timer timer = schedule(service, spec);
    expect("arm", timer, tick_deadline(service, spec.when));
    return timer;
}

int main(void) {
    STAP_PROBE(host, started); /* The program's own probes must not displace the library's. */
    tick_service *service = create((tick_config){.driver = TICK_DRIVER_MANUAL});
    const tick_spec specs[] = {{.when = 10},
                               {.when = 20},
                               {.release = release, .when = 30},
                               {.release = release, .when = 40},
                               {.when = 50, .lane = 1}};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        const tick_timer timer = arm(service, specs[i]);
        REQUIRE(tick_cancel(service, timer) && !tick_cancel(service, timer));
        expect("cancel", timer, 0);
    }

    const tick_timer plain = arm(service, (tick_spec){.when = 100});
    const tick_timer reusable =
        schedule(service, (tick_spec){slow_callback, .flags = TICK_DISARMED});
    REQUIRE(tick_reset(service, reusable, 300) == 0);
    expect("arm", reusable, 300);
    REQUIRE(tick_jump(service, 1000) == 2);
    expect("fire", plain, 900);
    expect("done", plain, 1);
    expect("fire", reusable, 700);
    expect("done", reusable, 1);
    return tick_service_destroy(service);
}
