/* Runs the event loop of docs/platforms.md, as it stands on the page. */
#include "tests/support/support.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* A recipe has no header. */
#include "tests/docs/platforms.c.inc"

struct looping {
    struct loop loop;
    int done[2]; /* A pipe, on which a byte ends the loop. */
};

static int run_the_loop(void *arg) {
    struct looping *looping = arg;
    return loop_run_until_readable(&looping->loop, looping->done[0]);
}

/* Each timer comes from another thread, while the loop waits for a later alarm or for none. */
TEST(portable, the_documented_loop_runs_timers_from_any_thread) {
    struct looping looping;
    struct task task;
    CHECK_OK(pipe(looping.done));
    CHECK_OK(loop_open(&looping.loop));
    tick_service *service = looping.loop.timers;
    task_start(&task, run_the_loop, &looping);
    fire_one(service, TICK_MS(1));
    const struct probe *far = START(service, .when = CENTURY);
    for (int i = 0; i < 20; i++) {
        CHECK(fire_one(service, TICK_US(150 * i))->firings[0].thread != thread_number());
    }
    atomic_int fired = 0;
    start_many(service, CROWD, (tick_spec){.callback = count_firing, .arg = &fired}, 0);
    AWAIT(fired == CROWD);

    CHECK_EQ(write(looping.done[1], "", 1), 1);
    CHECK_OK(task_join(&task));
    loop_close(&looping.loop);
    CHECK_ENDED(far, TICK_END_STOPPED, 0);
    close(looping.done[0]);
    close(looping.done[1]);
}
