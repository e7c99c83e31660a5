/* tickpool's own pool, through tick_trigger on one reusable timer. That holds one job at a time, so
 * it serves only for the chain. */
#include <tickpool.h>

#include "bench/harness/basics.h"
#include "bench/post/pool.h"

static tick_service *service;
static tick_timer timer;
static void *next_arg; /* The firing sees what was written before its trigger. */

static void on_trigger(void *unused, const tick_event *event) {
    (void)unused;
    (void)event;
    job_run(next_arg);
}

void pool_start(int workers) {
    must(tick_service_create(&(tick_config){.workers = workers}, &service) == 0,
         "tick_service_create");
    const tick_spec spec = {.callback = on_trigger, .flags = TICK_DISARMED};
    must(tick_schedule(service, &spec, &timer) == 0, "tick_schedule");
}

void pool_post(void *arg) {
    next_arg = arg;
    must(tick_trigger(service, timer) == 0, "tick_trigger");
}
