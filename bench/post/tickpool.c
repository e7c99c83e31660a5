/* tickpool's own pool, through tick_post. */
#include <tickpool.h>

#include "bench/harness/basics.h"
#include "bench/post/pool.h"

static tick_service *service;

static void on_post(void *arg, const tick_event *event) {
    (void)event;
    job_run(arg);
}

void pool_start(int workers) {
    must(tick_service_create(&(tick_config){.workers = workers}, &service) == 0,
         "tick_service_create");
}

void pool_post(void *arg) {
    must(tick_post(service, 0, on_post, arg, NULL) == 0, "tick_post");
}
