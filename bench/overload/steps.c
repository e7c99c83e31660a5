/* The steps of the overload program, and its two variants. */
#include <string.h>

#include "bench/overload/overload.h"

enum { POLLED_WORKERS = 2 };

const struct step steps[] = {
    {"mixed", step_mixed},
    {"lanes", step_lanes},
    {"dead", step_dead},
    {"near", step_near},
    {"past-threads", step_past_threads},
    {"spike", step_spike},
    {"no-memory", step_no_memory},
    {"waiters", step_waiters},
    {"histogram", step_histogram},
    {"idle-polled", step_idle_polled},
    {NULL, NULL},
};

static bool polled;
static tick_service *service;

void steps_prepare(const char *variant) {
    polled = strcmp(variant, "polled") == 0;
    must(polled || strcmp(variant, "default") == 0, "finding that variant");
}

static void *poll_for_ever(void *unused) {
    poll_until(service, INT64_MAX);
    return unused;
}

tick_service *service_start(tick_config config) {
    must(service == NULL, "running a second step in this process");
    if (polled) {
        config.driver = TICK_DRIVER_POLL;
        config.workers = config.workers ? config.workers : POLLED_WORKERS;
    }
    service = service_create(config);
    if (polled) {
        thread_launch(poll_for_ever);
    }
    return service;
}

tick_service *service_watched(tick_config config) {
    pause_begin(service_start(config));
    return service;
}
