/* Runs the C recipes of docs/guide.md, as they stand on the page. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <sched.h>
#include <semaphore.h>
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

static sem_t blocked, gate, renewed;

static void block_at_gate(void *arg, const tick_event *event) {
    (void)arg, (void)event;
    sem_post(&blocked);
    sem_wait(&gate);
}

static void signal_semaphore(void *semaphore, const tick_event *event) {
    (void)event;
    sem_post(semaphore);
}

/* Starts a service with one worker, which is blocked until `gate` is posted. */
static void start_blocked(const tick_spec *blocker, tick_timer *timer) {
    sem_init(&blocked, 0, 0);
    sem_init(&gate, 0, 0);
    cr_assert_eq(tick_service_create(&(tick_config){.workers = 1}, &timers), 0);
    cr_assert_eq(tick_schedule(timers, blocker, timer), 0);
    sem_wait(&blocked);
}

Test(guide, a_lease_is_renewed_while_every_worker_is_blocked) {
    sem_init(&renewed, 0, 0);
    start_blocked(&(tick_spec){.callback = block_at_gate}, NULL);
    tick_timer timer;
    cr_assert_eq(lease_start(timers, TICK_MS(3), signal_semaphore, &renewed, &timer), 0);
    for (int i = 0; i < 3; i++)
        cr_assert_eq(sem_wait(&renewed), 0);
    sem_post(&gate);
}

static int start_session(tick_timer server, tick_timer *group) {
    struct session *session = malloc(sizeof *session);
    session->fd = near;
    return session_start(timers, server, session, 3 * BEAT + 1, group);
}

static void assert_session_ended(void) {
    cr_assert_eq(arrived(), 0, "its socket is closed");
    cr_assert_eq(tick_pending_count(timers), 0);
}

Test(guide, a_session_ends_with_its_lifetime) {
    start(TICK_DRIVER_MANUAL);
    cr_assert_eq(start_session((tick_timer){0}, &(tick_timer){0}), 0);
    tick_advance(timers, 10 * BEAT);
    cr_assert_eq(arrived(), 3);
    assert_session_ended();
}

Test(guide, a_session_ends_with_its_server) {
    start(TICK_DRIVER_MANUAL);
    tick_timer server, group;
    cr_assert_eq(tick_group(timers, (tick_timer){0}, NULL, NULL, &server), 0);
    cr_assert_eq(start_session(server, &group), 0);
    tick_advance(timers, BEAT);
    cr_assert_eq(arrived(), 1);
    tick_cancel(timers, server);
    assert_session_ended();
}

Test(guide, a_session_that_cannot_start_is_freed) {
    start(TICK_DRIVER_MANUAL);
    tick_timer server, group;
    cr_assert_eq(tick_group(timers, (tick_timer){0}, NULL, NULL, &server), 0);
    tick_cancel(timers, server);
    cr_assert_eq(start_session(server, &group), -ENOENT);
    assert_session_ended();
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

static void *open_gate_after_the_stop(void *unused) {
    while (!tick_service_is_stopped(timers))
        sched_yield();
    sem_post(&gate);
    return unused;
}

Test(guide, posts_run_in_order_during_a_shutdown, .init = cr_redirect_stdout) {
    start_blocked(&(tick_spec){.callback = block_at_gate}, NULL);
    cr_assert_eq(log_later(timers, "one"), 0);
    cr_assert_eq(log_later(timers, "two"), 0);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, open_gate_after_the_stop, NULL), 0);
    cr_assert_eq(shut_down(timers, thread), 0);
    timers = NULL;
    fflush(stdout);
    cr_assert_stdout_eq_str("one\ntwo\n");
}

Test(guide, dump) {
    start(TICK_DRIVER_MANUAL);
    cr_assert_eq(tick_set_wall_clock(timers, TICK_S(1000)), 0);
    tick_timer group, plain, wall;
    cr_assert_eq(tick_group(timers, (tick_timer){0}, NULL, NULL, &group), 0);
    cr_assert_eq(tick_after(timers, TICK_S(2), ping, &near, &plain), 0);
    const tick_spec spec = {.callback = ping,
                            .arg = &far,
                            .when = TICK_S(7),
                            .flags = TICK_WALL_CLOCK,
                            .parent = group};
    cr_assert_eq(tick_schedule(timers, &spec, &wall), 0);
    tick_advance(timers, TICK_MS(500));

    char text[256] = "", first[128], second[128];
    FILE *out = fmemopen(text, sizeof text, "w");
    cr_assert_eq(dump_timers(timers, out), 0);
    fclose(out);
    sprintf(first, "timer %lu in 1.500 s, parent 0, arg %p\n", plain.id, (void *)&near);
    sprintf(second, "timer %lu in 6.500 s, parent %lu, arg %p\n", wall.id, group.id, (void *)&far);
    cr_assert(strstr(text, first) && strstr(text, second), "%s", text);
    cr_assert_eq(strlen(text), strlen(first) + strlen(second));

    out = fopen("/dev/null", "r");
    cr_assert_eq(dump_timers(timers, out), -EIO);
    fclose(out);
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

Test(guide, an_event_loop_gets_past_polls_that_run_nothing) {
    start(TICK_DRIVER_POLL);
    enum { POSTPONED = 50000 };
    static tick_timer postponed[POSTPONED];
    for (int i = 0; i < POSTPONED; i++)
        cr_assert_eq(tick_at(timers, 0, ping, &near, &postponed[i]), 0);
    for (int i = 0; i < POSTPONED; i++)
        cr_assert_eq(tick_reset(timers, postponed[i], TICK_S(3600)), 0);
    cr_assert_eq(tick_after(timers, 0, ping, &near, NULL), 0);
    cr_assert_eq(tick_poll(timers, TIMERS_PER_TURN), 0);
    cr_assert_eq(run_until_readable(timers, far), 0);
    cr_assert_eq(arrived(), 1);
}

struct push {
    int thread;
    bool urgent;
};

void pool_push(void *pool, int thread, bool urgent, void (*run)(void *job), void *job) {
    *(struct push *)pool = (struct push){thread, urgent};
    run(job);
}

Test(guide, own_thread_pool) {
    struct push last;
    const tick_config config = {.driver = TICK_DRIVER_MANUAL, .executor = executor_of(&last)};
    cr_assert_eq(tick_service_create(&config, &timers), 0);
    sem_init(&renewed, 0, 0);
    for (int lane = 0; lane <= 2 * THREADS; lane++) {
        for (int urgent = 0; urgent < 2; urgent++) {
            const tick_spec spec = {.callback = signal_semaphore,
                                    .arg = &renewed,
                                    .lane = (uint64_t)lane,
                                    .flags = urgent ? TICK_URGENT : 0};
            cr_assert_eq(tick_schedule(timers, &spec, NULL), 0);
            cr_assert_eq(tick_advance(timers, 0), 1);
            cr_assert_eq(last.thread, lane == 0 ? ANY_THREAD : lane % THREADS);
            cr_assert_eq(last.urgent, urgent);
        }
    }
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

/* ---- A daily job ---- */

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static char runs[256]; /* The local time of each run. */
static struct daily job;

static void note_run(struct daily *daily) {
    cr_assert_eq(daily, &job);
    const time_t now = tick_wall_now(timers) / TICK_S(1);
    const size_t used = strlen(runs);
    strftime(runs + used, sizeof runs - used, "%d %H:%M%z, ", localtime(&now));
}

static void set_utc(const char *date) {
    struct tm fields = {0};
    cr_assert_not_null(strptime(date, "%F %R", &fields));
    cr_assert_eq(tick_set_wall_clock(timers, TICK_S(timegm(&fields))), 0);
}

static void start_daily(const char *zone, const char *utc, time_t hour, time_t minute) {
    setenv("TZ", zone, 1);
    start(TICK_DRIVER_MANUAL);
    set_utc(utc);
    job = (struct daily){.time_of_day = hour * HOUR + minute * MINUTE, .run = note_run};
    cr_assert_eq(daily_start(timers, &job), 0);
}

static void assert_runs(tick_ns duration, const char *wanted) {
    runs[0] = '\0';
    cr_assert_geq(tick_advance(timers, duration), 0);
    cr_assert_str_eq(runs, wanted);
}

Test(guide, a_skipped_time_runs_an_hour_later) {
    start_daily(BERLIN, "2027-03-26 12:00", 2, 30);
    assert_runs(TICK_S(3 * DAY), "27 02:30+0100, 28 03:30+0200, 29 02:30+0200, ");
}

Test(guide, a_repeated_time_runs_once) {
    start_daily(BERLIN, "2027-10-29 12:00", 2, 30);
    assert_runs(TICK_S(3 * DAY), "30 02:30+0200, 31 02:30+0200, 01 02:30+0100, ");
}

Test(guide, a_start_between_the_two_of_a_repeated_time_waits_a_day) {
    start_daily(BERLIN, "2027-10-31 01:00", 2, 30);
    assert_runs(TICK_S(2 * DAY + HOUR), "01 02:30+0100, 02 02:30+0100, ");
}

Test(guide, other_times_keep_their_hour_on_the_day_of_a_change) {
    start_daily("EST5EDT,M3.2.0,M11.1.0", "2027-03-13 01:00", 23, 0);
    assert_runs(TICK_S(3 * DAY), "12 23:00-0500, 13 23:00-0500, 14 23:00-0400, ");
}

Test(guide, a_change_of_half_an_hour_in_the_south) {
    start_daily("<+1030>-10:30<+11>-11,M10.1.0,M4.1.0", "2027-10-01 00:00", 2, 15);
    assert_runs(TICK_S(3 * DAY), "02 02:15+1030, 03 02:45+1100, 04 02:15+1100, ");
}

Test(guide, a_daily_job_follows_a_clock_that_is_set) {
    start_daily("UTC0", "2027-06-01 12:00", 2, 30);
    set_utc("2027-06-05 12:00");
    assert_runs(TICK_S(DAY), "05 12:00+0000, 06 02:30+0000, ");
    set_utc("2027-06-04 12:00");
    assert_runs(TICK_S(3 * DAY), "07 02:30+0000, ");
}

/* ---- A callout under the caller's lock ---- */

static pthread_mutex_t callout_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int handled;

static void count_handled(struct callout *callout) {
    cr_assert_eq(pthread_mutex_trylock(callout->lock), EBUSY);
    handled++;
}

static void await_running(tick_timer timer, bool running) {
    tick_info info;
    while (tick_inspect(timers, timer, &info) == 0 && info.running != running)
        sched_yield();
}

Test(guide, a_callout_that_waits_for_the_lock_can_still_be_stopped_or_moved) {
    start(TICK_DRIVER_DEFAULT);
    struct callout callout = {.service = timers, .lock = &callout_lock, .handler = count_handled};
    cr_assert_eq(callout_init(&callout), 0);
    enum { STOPPED, MOVED, LEFT_ALONE };
    for (int fate = STOPPED; fate <= LEFT_ALONE; fate++) {
        pthread_mutex_lock(&callout_lock);
        cr_assert_eq(callout_reset(&callout, 0), 0);
        await_running(callout.timer, true);
        if (fate == STOPPED)
            callout_stop(&callout);
        if (fate == MOVED)
            cr_assert_eq(callout_reset(&callout, TICK_S(3600)), 0);
        pthread_mutex_unlock(&callout_lock);
        await_running(callout.timer, false);
        cr_assert_eq(handled, fate == LEFT_ALONE);
    }
    cr_assert_eq(callout_destroy(&callout), 0);
    cr_assert_eq(callout_reset(&callout, 0), -ENOENT);
}

static void count_and_rearm(struct callout *callout) {
    handled++;
    callout_reset(callout, 0);
}

Test(guide, a_callout_that_rearms_itself_is_drained_and_can_be_used_again) {
    start(TICK_DRIVER_DEFAULT);
    struct callout callout = {.service = timers, .lock = &callout_lock, .handler = count_and_rearm};
    cr_assert_eq(callout_init(&callout), 0);
    for (int round = 0; round < 20; round++) {
        handled = 0;
        pthread_mutex_lock(&callout_lock);
        cr_assert_eq(callout_reset(&callout, 0), 0);
        pthread_mutex_unlock(&callout_lock);
        while (handled < 3)
            sched_yield();
        cr_assert_eq(callout_drain(&callout), 0);
        tick_info info;
        cr_assert_eq(tick_inspect(timers, callout.timer, &info), 0);
        cr_assert(!info.pending && !info.running);
    }
}

/* ---- Back-pressure and fan-out ---- */

static atomic_int chores_done;

static void count_chore(struct chore *chore) {
    (void)chore;
    chores_done++;
}

Test(guide, a_full_pool_leaves_the_work_to_its_producer) {
    sem_init(&blocked, 0, 0);
    sem_init(&gate, 0, 0);
    cr_assert_eq(create_bounded_service(&timers), 0);
    for (int worker = 0; worker < 2; worker++) {
        cr_assert_eq(tick_after(timers, 0, block_at_gate, NULL, NULL), 0);
        sem_wait(&blocked);
    }
    struct chore chore = {count_chore};
    for (int i = 0; i < MAX_POSTS + 7; i++)
        cr_assert_eq(post_or_run(timers, &chore), 0);
    cr_assert_eq(chores_done, 7);
    cr_assert_eq(tick_after(timers, TICK_S(3600), ping, &near, NULL), 0);
    sem_post(&gate);
    sem_post(&gate);
    cr_assert_eq(tick_service_finish(timers, TICK_NEVER), 0);
    cr_assert_eq(chores_done, MAX_POSTS + 7);
    cr_assert_eq(post_or_run(timers, &chore), -ECANCELED);
}

static void square(void *arg, const tick_event *event) {
    (void)event;
    *(int *)arg *= *(int *)arg;
}

static uint64_t live_timers(void) {
    tick_stats stats;
    cr_assert_eq(tick_get_stats(timers, &stats), 0);
    return stats.live;
}

Test(guide, a_fan_out_returns_when_every_part_has_run) {
    start(TICK_DRIVER_DEFAULT);
    enum { PARTS = 100 };
    int numbers[PARTS];
    void *parts[PARTS];
    for (int i = 0; i < PARTS; i++) {
        numbers[i] = i;
        parts[i] = &numbers[i];
    }
    cr_assert_eq(run_in_parallel(timers, square, parts, PARTS, TICK_NEVER), 0);
    for (int i = 0; i < PARTS; i++)
        cr_assert_eq(numbers[i], i * i);
}

Test(guide, a_fan_out_that_times_out_leaves_no_part_behind) {
    start_blocked(&(tick_spec){.callback = block_at_gate}, NULL);
    int number = 3;
    cr_assert_eq(run_in_parallel(timers, square, (void *[]){&number}, 1, TICK_MS(1)), -ETIMEDOUT);
    cr_assert_eq(live_timers(), 1, "only the blocker");
    sem_post(&gate);
    cr_assert_eq(tick_service_finish(timers, TICK_NEVER), 0);
    cr_assert_eq(number, 3);
}

static void stop_the_service(void *calls, const tick_event *event) {
    ++*(int *)calls;
    tick_service_stop(event->service, 0);
}

Test(guide, a_fan_out_that_a_stop_cuts_short_fails) {
    cr_assert_eq(tick_service_create(&(tick_config){.workers = 1}, &timers), 0);
    int calls = 0;
    void *const parts[] = {&calls, &calls};
    cr_assert_eq(run_in_parallel(timers, stop_the_service, parts, 2, TICK_NEVER), -ECANCELED);
    cr_assert_eq(calls, 1);
}

/* ---- One service for the whole process ---- */

static void *get_shared(void *service) {
    cr_assert_eq(shared_service(service), 0);
    return NULL;
}

Test(guide, every_thread_gets_the_same_service) {
    pthread_t threads[THREADS];
    tick_service *services[THREADS];
    for (int i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, get_shared, &services[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        cr_assert_eq(services[i], shared);
    }
    cr_assert_eq(tick_service_drain(shared, 0, TICK_NEVER), 0);
}

static void ping_after_the_stop(void *fd, const tick_event *event) {
    while (!tick_service_is_stopped(event->service))
        sched_yield();
    ping(fd, event);
}

Test(guide, a_child_gets_its_own_service_whose_posts_run_at_exit) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    cr_skip_test("the sanitizers cannot follow the child of a threaded process");
#endif
    start(TICK_DRIVER_MANUAL);
    tick_service *service;
    cr_assert_eq(shared_service(&service), 0);
    const pid_t child = fork();
    if (child == 0) {
        const bool posted = shared_service(&service) == 0 &&
                            tick_post(service, 0, ping_after_the_stop, &near, NULL) == 0;
        exit(posted ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
    cr_assert_eq(arrived(), 1);
}
