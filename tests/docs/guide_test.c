/* Runs the C recipes of docs/guide.md, as they stand on the page. */
#include <criterion/criterion.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* A recipe has no header. */
#include "tests/docs/guide.c.inc"

static tick_service *timers;
static int near, far; /* The ends of a socket pair. */

static void start(tick_driver driver) {
    cr_assert_eq(tick_service_create(&(tick_config){.driver = driver}, &timers), 0);
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    near = ends[0];
    far = ends[1];
}

static void finish(void) {
    cr_assert_eq(tick_service_destroy(timers), 0);
}

TestSuite(guide, .fini = finish, .timeout = 60);

/* The number of bytes that have reached the far end; 0 after a shutdown, -1 if none. */
static ssize_t arrived(void) {
    char bytes[64];
    return recv(far, bytes, sizeof bytes, MSG_DONTWAIT);
}

Test(guide, request_deadline) {
    start(TICK_DRIVER_DEFAULT);
    char reply[8];
    cr_assert_eq(write(far, "hi", 2), 2);
    cr_assert_eq(receive_by(timers, tick_deadline(timers, TICK_S(60)), near, reply, 8), 2);
    cr_assert_eq(receive_by(timers, tick_deadline(timers, TICK_MS(1)), near, reply, 8), -ETIMEDOUT);
}

Test(guide, idle_timeout) {
    start(TICK_DRIVER_MANUAL);
    struct client client = {.service = timers, .fd = near};
    cr_assert_eq(client_open(&client), 0);
    tick_advance(timers, IDLE_TIMEOUT - 1);
    cr_assert(client_touch(&client));
    tick_advance(timers, IDLE_TIMEOUT - 1);
    cr_assert_eq(arrived(), -1);
    tick_advance(timers, 1);
    cr_assert_eq(arrived(), 0);
    cr_assert_not(client_touch(&client));
    client_close(&client);
}

static int failures_left, uploads_finished;
static tick_ns last_try;

bool upload_try(struct upload *upload) {
    if (upload->attempts > 1) {
        const tick_ns jitter =
            tick_now(timers) - last_try - (FIRST_BACKOFF << (upload->attempts - 2));
        cr_assert(jitter >= 0 && jitter <= FIRST_BACKOFF);
    }
    last_try = tick_now(timers);
    return failures_left-- == 0;
}

void upload_finished(void *upload, tick_end why) {
    (void)upload;
    cr_assert_eq(why, TICK_END_FIRED);
    uploads_finished++;
}

Test(guide, retry_with_backoff) {
    start(TICK_DRIVER_MANUAL);
    for (int failures = 0; failures <= MAX_ATTEMPTS; failures++) {
        struct upload upload = {0};
        failures_left = failures;
        cr_assert_eq(upload_start(timers, &upload), 0);
        tick_advance(timers, TICK_S(60));
        cr_assert_eq(upload.sent, failures < MAX_ATTEMPTS);
        cr_assert_eq(upload.attempts, failures + upload.sent);
        cr_assert_eq(uploads_finished, failures + 1);
    }
}

Test(guide, heartbeat) {
    start(TICK_DRIVER_MANUAL);
    struct client client = {.service = timers, .fd = near};
    tick_timer timer;
    cr_assert_eq(heartbeat_start(&client, &timer), 0);
    tick_advance(timers, 20 * BEAT + BEAT / 2);
    cr_assert_eq(arrived(), 20);
    close(far);
    tick_advance(timers, BEAT);
    cr_assert_not(tick_is_pending(timers, timer, NULL));
}

Test(guide, debounce_on_the_manual_clock) {
    cr_assert(test_that_edits_delay_the_save());
}

static void *arm_until_stopped(void *client) {
    while (client_open(client) != -ECANCELED)
        sched_yield();
    return NULL;
}

Test(guide, shutdown) {
    start(TICK_DRIVER_DEFAULT);
    struct client client = {.service = timers, .fd = near};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, arm_until_stopped, &client), 0);
    while (tick_pending_count(timers) == 0)
        sched_yield();
    cr_assert_eq(shut_down(timers, thread), 0);
    timers = NULL;
    cr_assert_eq(arrived(), -1);
}

static void spawn_and_stop(void *status, const tick_event *event) {
    (void)event;
    pid_t child;
    if (spawn_from_callback((char *[]){"sleep", "30", NULL}, environ, &child) == 0 &&
        kill(child, SIGTERM) == 0)
        waitpid(child, status, 0);
    send(near, "", 1, 0);
}

Test(guide, starting_a_program) {
    start(TICK_DRIVER_DEFAULT);
    int status = 0;
    tick_timer timer;
    cr_assert_eq(tick_after(timers, 0, spawn_and_stop, &status, &timer), 0);
    cr_assert_eq(recv(far, (char[1]){0}, 1, 0), 1);
    cr_assert_eq(tick_cancel_wait(timers, timer, TICK_NEVER, NULL), 0);
    cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

Test(guide, event_loop) {
    start(TICK_DRIVER_POLL);
    cr_assert_eq(tick_after(timers, TICK_MS(1), ping, &near, NULL), 0);
    cr_assert_eq(run_until_readable(timers, far), 0);
    cr_assert_eq(arrived(), 1);
}

static void block_until_readable(void *fd, const tick_event *event) {
    (void)event;
    poll(&(struct pollfd){.fd = *(int *)fd, .events = POLLIN}, 1, -1);
}

Test(guide, monitoring) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    FILE *log = fdopen(ends[1], "w"), *lines = fdopen(ends[0], "r");
    setbuf(log, NULL);
    cr_assert_eq(create_watched_service(log, &timers), 0);

    int latch[2];
    cr_assert_eq(pipe(latch), 0);
    cr_assert_eq(tick_after(timers, 0, block_until_readable, &latch[0], NULL), 0);
    char line[256];
    do
        cr_assert_not_null(fgets(line, sizeof line, lines));
    while (!strstr(line, "has been in"));
    close(latch[1]);
    cr_assert_eq(tick_service_stop(timers, TICK_NEVER), 0);

    cr_assert_eq(print_metrics(timers, log), 0);
    do
        cr_assert_not_null(fgets(line, sizeof line, lines));
    while (!strstr(line, "tickpool_fired_total{"));
    cr_assert_str_eq(line, "tickpool_fired_total{name=\"requests\"} 1\n");
}
