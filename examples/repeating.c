/* Many repeating timers with user data, a changed period, and a delete that waits for the callback.
 * It is standard C, so it builds unchanged on Linux and Windows. Exits with 0 if all went right. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <tickpool.h>

enum { SENSORS = 1000, SLOW_READINGS = 3, READINGS = 10 };
#define SLOW_PERIOD TICK_MS(20)
#define FAST_PERIOD TICK_MS(5)
#define SAVE_TIME TICK_MS(20)
#define PATIENCE TICK_S(30)

/* A timer never overlaps itself, so its own data needs no lock. */
struct sensor {
    tick_timer timer;
    tick_ns period, next_deadline;
    int readings;
};

static atomic_int sensors_done, saves_begun;

static void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        _Exit(EXIT_FAILURE);
    }
}

static void read_sensor(void *arg, const tick_event *event) {
    struct sensor *sensor = arg;
    require(tick_now(event->service) >= event->deadline, "no reading is early");
    require(sensor->readings == 0 || event->deadline == sensor->next_deadline, "no drift");
    sensor->next_deadline = event->deadline + (tick_ns)(1 + event->missed) * sensor->period;

    sensor->readings++;
    if (sensor->readings == SLOW_READINGS) { /* The next deadline stands; later ones follow this. */
        sensor->period = FAST_PERIOD;
        require(tick_set_period(event->service, event->timer, FAST_PERIOD) == 0, "tick_set_period");
    }
    if (sensor->readings == READINGS)
        sensors_done++;
}

/* Takes a while, and counts in *arg the saves that it has finished. */
static void save(void *arg, const tick_event *event) {
    saves_begun++;
    const tick_ns end = tick_deadline(event->service, SAVE_TIME);
    while (tick_now(event->service) < end)
        continue;
    ++*(int *)arg;
}

/* Spins, for want of a sleep that both systems' C libraries have. */
static void await(const tick_service *service, const atomic_int *counter, int wanted) {
    const tick_ns limit = tick_deadline(service, PATIENCE);
    while (*counter < wanted)
        require(tick_now(service) < limit, "the timers fire");
}

int main(void) {
    tick_service *service;
    require(tick_service_create(NULL, &service) == 0, "tick_service_create");

    struct sensor *sensors = calloc(SENSORS, sizeof *sensors);
    require(sensors != NULL, "calloc");
    for (struct sensor *s = sensors; s < sensors + SENSORS; s++) {
        s->period = SLOW_PERIOD;
        require(tick_every(service, SLOW_PERIOD, read_sensor, s, &s->timer) == 0, "tick_every");
    }
    await(service, &sensors_done, SENSORS);
    for (struct sensor *s = sensors; s < sensors + SENSORS; s++)
        require(tick_cancel_wait(service, s->timer, PATIENCE, NULL) == 0, "tick_cancel_wait");
    free(sensors); /* Safe: no callback is running, and none will start. */

    /* Deleting a timer in the middle of its callback waits for the callback. */
    tick_timer saver;
    int saves_finished = 0;
    require(tick_every(service, FAST_PERIOD, save, &saves_finished, &saver) == 0, "tick_every");
    await(service, &saves_begun, 1);
    require(tick_cancel_wait(service, saver, PATIENCE, NULL) == 0, "tick_cancel_wait");
    require(saves_finished == saves_begun, "the delete waited");

    require(tick_pending_count(service) == 0, "no timer is left");
    require(tick_service_destroy(service) == 0, "tick_service_destroy");
    printf("%d timers fired %d times or more, never early, and were deleted\n", SENSORS, READINGS);
    return EXIT_SUCCESS;
}
