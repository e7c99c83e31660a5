/* Starts, times and stops a crew. */
#include "bench/harness/crew.h"

enum { SAMPLES = 10, WARM_UP_SAMPLES = 2 };

static void *hand_main(void *arg) {
    struct hand *hand = arg;
    hand->crew->work(hand);
    return NULL;
}

void hand_ready(struct hand *hand) {
    pthread_barrier_wait(&hand->crew->ready);
}

void crew_start(struct crew *crew) {
    static uint64_t hands_so_far;
    pthread_barrier_init(&crew->ready, NULL, (unsigned)crew->run->threads + 1);
    for (int i = 0; i < crew->run->threads; i++) {
        struct hand *hand = &crew->hands[i];
        *hand = (struct hand){.crew = crew, .index = i, .seed = ++hands_so_far};
        must(pthread_create(&hand->thread, NULL, hand_main, hand) == 0, "pthread_create");
    }
    pthread_barrier_wait(&crew->ready);
}

static int64_t crew_done(const struct crew *crew) {
    int64_t done = 0;
    for (int i = 0; i < crew->run->threads; i++) {
        done += crew->hands[i].done;
    }
    return done;
}

int64_t crew_stop(struct crew *crew) {
    crew->stopping = true;
    for (int i = 0; i < crew->run->threads; i++) {
        pthread_join(crew->hands[i].thread, NULL);
    }
    pthread_barrier_destroy(&crew->ready);
    return crew_done(crew);
}

void crew_measure(struct crew *crew) {
    int64_t resident[2 * (1 + WARM_UP_SAMPLES + SAMPLES)] = {0, resident_bytes()};
    size_t used = 2;
    int64_t began = 0;
    int64_t done_before = 0;
    crew_start(crew);
    const int64_t origin = clock_now();
    for (int sample = -WARM_UP_SAMPLES; sample < SAMPLES; sample++) {
        if (sample == 0) {
            began = clock_now();
            done_before = crew_done(crew);
        }
        sleep_for(crew->run->phase / SAMPLES);
        resident[used++] = clock_now() - origin;
        resident[used++] = resident_bytes();
    }
    const int64_t done = crew_done(crew) - done_before;
    const int64_t elapsed = clock_now() - began;
    crew_stop(crew);
    RECORD(crew->run, "rate", done, elapsed);
    record_list(crew->run, "resident", resident, used);
}

void thread_launch(void *(*body)(void *)) {
    pthread_t thread;
    must(pthread_create(&thread, NULL, body, NULL) == 0, "pthread_create");
    pthread_detach(thread);
}
