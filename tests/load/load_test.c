/* Runs a load on every driver with every kind of pool. $TICKPOOL_LOAD_SCALE multiplies its length.
 */
#include "tests/load/load.h"

#include <stdlib.h>

enum {
    CALLBACKS = SANITIZED ? 4000 : 40000,
    WATCHES = 20,
    BYTES_PER_TIMER = 1024,
};

static int64_t load_scale(void) {
    const char *scale = getenv("TICKPOOL_LOAD_SCALE");
    return scale != NULL ? strtoll(scale, NULL, 10) : 1;
}

/* A callback is ready at once in a new lane, and with the urgent thread in a busy one too. */
static void watch_any(struct load *load) {
    static const uint64_t kinds[] = {0, 0, TICK_POSTED, TICK_URGENT, TICK_URGENT | TICK_POSTED};
    const uint64_t flags = kinds[random_below(&load->random, COUNT(kinds))];
    const bool has_thread = (flags & TICK_URGENT) && (OWN_WORKERS & ONLY(load->rig.venue));
    const uint64_t lane = has_thread ? 1 : LANES_MOST + 1 + (uint64_t)load->watch.ready;
    watch_one(load, random_one_in(&load->random, 2) ? lane : 0, flags);
}

/* Ended timers may be as many again as the live ones, and two rounds more may end meanwhile. */
static void check_memory(const struct load *load, int64_t peak) {
    CHECK_BETWEEN(load->unreleased, 0, (3 + RIG_THREADS) * peak + 8192);
    CHECK_BETWEEN(service_stats(load->rig.service).memory_bytes, 1,
                  8 * MB + BYTES_PER_TIMER * peak);
}

static void run_load(tick_driver driver, enum venue venue, uint64_t seed) {
    struct load *load = calloc(1, sizeof *load);
    CHECK(load);
    rig_open(&load->rig, (tick_config){.driver = driver}, venue);
    load_start(load, seed);
    for (int watches = 0; watches < WATCHES || load->callbacks < CALLBACKS * load_scale();
         watches++) {
        watch_any(load);
        check_memory(load, load_size(load));
        if (watches % WATCHES == 1) {
            load_join_fan_out(load);
        }
        if ((TICK_THREADS & ONLY(driver)) && watches % WATCHES == 0) {
            CHECK_OK(tick_service_drain(load->rig.service, tick_now(load->rig.service), PATIENCE));
        }
    }
    load_fire_large_group(load);
    for (int watches = 0; watches < WATCHES; watches++) {
        watch_any(load);
        check_memory(load, load_size(load) + LARGE_GROUP);
    }
    load->ending = true;
    AWAIT(load->unreleased == 0);
    CHECK_OK(tick_service_stop(load->rig.service, PATIENCE));
    rig_close(&load->rig);
    free(load);
}

static void run_loads(enum venue venue) {
    uint64_t random = SEED();
    for (int driver = 0; driver < DRIVERS; driver++) {
        if (rig_exists(driver, venue)) {
            run_load(driver, venue, random_next(&random));
        }
    }
}

TEST(load, stays_within_its_bounds_with_no_workers) {
    run_loads(VENUE_NO_WORKERS);
}

TEST(load, stays_within_its_bounds_on_an_inline_executor) {
    run_loads(VENUE_HOST_INLINE);
}

TEST(load, stays_within_its_bounds_with_one_worker) {
    run_loads(VENUE_ONE_WORKER);
}

TEST(load, stays_within_its_bounds_with_several_workers) {
    run_loads(VENUE_WORKERS);
}

TEST(load, stays_within_its_bounds_on_the_pool_of_the_host) {
    run_loads(VENUE_HOST_POOL);
}

TEST(load, stays_within_its_bounds_on_polling_workers) {
    run_loads(VENUE_POLLERS);
}
