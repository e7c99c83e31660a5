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

static void *do_nothing(void *arg) {
    return arg;
}

Test(guide, posts_run_in_order_before_a_shutdown, .init = cr_redirect_stdout) {
    start_blocked(&(tick_spec){.callback = block_at_gate}, NULL);
    cr_assert_eq(log_later(timers, "one"), 0);
    cr_assert_eq(log_later(timers, "two"), 0);
    /* Lets the worker go a little later. A stop with no drain would drop this timer too. */
    const tick_spec opener = {
        .callback = signal_semaphore, .arg = &gate, .when = TICK_MS(50), .flags = TICK_URGENT};
    cr_assert_eq(tick_schedule(timers, &opener, NULL), 0);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, do_nothing, NULL), 0);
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

/* ---- Handing timers over ---- */

struct owner {
    tick_timer timer;
    int references, firings;
    tick_ns last_deadline;
};

tick_timer *timer_adopt(const tick_info *info) {
    struct owner *owner = info->spec.arg;
    owner->references++;
    return &owner->timer;
}

static void owner_fire(void *arg, const tick_event *event) {
    struct owner *owner = arg;
    owner->firings++;
    owner->last_deadline = event->deadline;
}

static void owner_release(void *owner, tick_end why) {
    (void)why;
    ((struct owner *)owner)->references--;
}

static void owner_start(struct owner *owner, tick_spec spec) {
    *owner = (struct owner){.references = 1};
    spec.callback = spec.flags & TICK_GROUP ? NULL : owner_fire;
    spec.arg = owner;
    spec.release = owner_release;
    cr_assert_eq(tick_schedule(timers, &spec, &owner->timer), 0);
}

/* Replaces `timers` with a new manual service, and returns what hand_over did. */
static int replace_service(size_t max_timers) {
    tick_service *next;
    const tick_config config = {.driver = TICK_DRIVER_MANUAL, .seed = 7, .max_timers = max_timers};
    cr_assert_eq(tick_service_create(&config, &next), 0);
    tick_jump(next, tick_now(timers));
    const int error = hand_over(timers, next);
    tick_stats stats;
    cr_assert_eq(tick_get_stats(timers, &stats), 0);
    cr_assert_eq(stats.live, 0);
    cr_assert_eq(tick_service_destroy(timers), 0);
    timers = next;
    return error;
}

Test(guide, moved_timers_get_their_jitter_once) {
    start(TICK_DRIVER_MANUAL);
    cr_assert_eq(replace_service(0), 0);
    struct owner owners[200], *const end = owners + 200;
    for (struct owner *owner = owners; owner < end; owner++)
        owner_start(owner, (tick_spec){.when = TICK_S(10), .jitter = TICK_S(1)});
    for (int moves = 0; moves < 3; moves++) {
        tick_advance(timers, TICK_S(1));
        cr_assert_eq(replace_service(0), 0);
    }
    tick_advance(timers, TICK_S(60));
    int in_second_half = 0;
    for (struct owner *owner = owners; owner < end; owner++) {
        cr_assert(owner->firings == 1 && owner->references == 0);
        cr_assert(owner->last_deadline >= TICK_S(10) && owner->last_deadline <= TICK_S(11));
        in_second_half += owner->last_deadline > TICK_MS(10500);
    }
    cr_assert(in_second_half > 50 && in_second_half < 150);
}

Test(guide, moved_groups_keep_their_descendants) {
    start(TICK_DRIVER_MANUAL);
    struct owner server, request, retry, idle, beat;
    owner_start(&server, (tick_spec){.flags = TICK_GROUP | TICK_DISARMED});
    owner_start(&request,
                (tick_spec){.when = TICK_MS(4500), .flags = TICK_GROUP, .parent = server.timer});
    owner_start(&retry,
                (tick_spec){.when = TICK_S(1), .period = TICK_S(1), .parent = request.timer});
    owner_start(&idle, (tick_spec){.flags = TICK_DISARMED, .parent = server.timer});
    owner_start(&beat, (tick_spec){.when = TICK_S(3), .period = TICK_S(3), .parent = server.timer});
    tick_advance(timers, TICK_MS(2500));
    cr_assert_eq(replace_service(0), 0);

    tick_advance(timers, TICK_S(10));
    cr_assert(retry.firings == 4 && retry.references == 0 && request.references == 0);
    cr_assert(beat.firings == 4 && beat.last_deadline == TICK_S(12));
    cr_assert_eq(idle.firings, 0);
    cr_assert_eq(tick_reset(timers, idle.timer, 0), 0);
    cr_assert_eq(tick_advance(timers, 0), 1);
    cr_assert_eq(server.references + idle.references + beat.references, 3);
    tick_cancel(timers, server.timer);
    cr_assert_eq(server.references + idle.references + beat.references, 0);
}

Test(guide, a_refused_copy_is_released_and_reported) {
    start(TICK_DRIVER_MANUAL);
    struct owner outer, inner, child;
    owner_start(&outer, (tick_spec){.flags = TICK_GROUP | TICK_DISARMED});
    owner_start(&inner, (tick_spec){.flags = TICK_GROUP | TICK_DISARMED, .parent = outer.timer});
    owner_start(&child, (tick_spec){.when = TICK_S(1), .parent = inner.timer});
    cr_assert_eq(replace_service(1), -EAGAIN);
    cr_assert(outer.references == 1 && inner.references == 0 && child.references == 0);
    tick_cancel(timers, outer.timer);
}

static void block_until_cancelled(void *arg, const tick_event *event) {
    (void)arg;
    sem_post(&blocked);
    while (tick_is_current(event))
        sched_yield();
}

Test(guide, a_fixed_delay_timer_moves_while_it_runs) {
    struct owner owner = {0};
    const tick_spec spec = {.callback = block_until_cancelled,
                            .arg = &owner,
                            .period = TICK_S(3600),
                            .flags = TICK_FIXED_DELAY};
    start_blocked(&spec, &owner.timer);
    const tick_ns earliest = tick_deadline(timers, spec.period);
    cr_assert_eq(replace_service(0), 0);
    tick_ns deadline;
    cr_assert(tick_is_pending(timers, owner.timer, &deadline));
    cr_assert(deadline >= earliest && deadline < earliest + spec.period);
}
