/* Posts that nobody cancels, in the lanes that the timers use too. Each stream must run in order.
 */
#include "tests/stress/record.h"

static void serve(void *arg, const tick_event *event) {
    struct stream *stream = arg;
    lane_enter(stream->stress, stream->lane);
    CHECK_EQ(event->timer.id, stream->timers[PEEK(stream->served) % STREAM_POSTS].id);
    BUMP(stream->stress->fired, 1);
    lane_leave(stream->stress, stream->lane);
    /* Release: the poster may use that place in the ring again. */
    atomic_fetch_add_explicit(&stream->served, 1, memory_order_release);
}

void streams_post(struct caller *caller, uint64_t *random) {
    struct stress *stress = caller->stress;
    const uint64_t which = (uint64_t)random_below(random, COUNT(caller->streams));
    struct stream *stream = &caller->streams[which];
    if (stream->stress == NULL) {
        *stream = (struct stream){.stress = stress, .lane = 1 + which / 2};
    }
    const tick_spec spec = {serve, stream, .lane = stream->lane,
                            .flags = TICK_POSTED | (which % 2 ? TICK_URGENT : 0)};
    for (int64_t left = random_below(random, 4);
         left > 0 && stream->posted - stream->served < STREAM_POSTS; left--) {
        const int result =
            tick_schedule(stress->service, &spec, &stream->timers[stream->posted % STREAM_POSTS]);
        stream->posted += result == 0;
        BUMP(stress->scheduled, result == 0);
        note_refusal(stress, result);
    }
}

bool streams_are_served(const struct caller *caller) {
    bool served = true;
    for (size_t i = 0; i < COUNT(caller->streams); i++) {
        served &= caller->streams[i].served == caller->streams[i].posted;
    }
    return served;
}

void streams_drain(const struct caller *caller, uint64_t *random) {
    tick_service *service = caller->stress->service;
    const int result =
        tick_service_drain(service, tick_now(service), random_magnitude(random, TICK_MS(2)));
    CHECK(result != 0 || streams_are_served(caller));
    check_result(caller->stress, result == -ETIMEDOUT || result == -ENOTSUP ? 0 : result, false);
}
