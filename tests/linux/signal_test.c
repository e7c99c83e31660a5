/* The service among the host's signals: masks, actions, a profiler, a storm, and a stopped process.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

static atomic_int caught;

static void count_signal(int number) {
    (void)number;
    caught++;
}

/* Without SA_RESTART, so that the signal interrupts whatever it can. */
static void set_handler(int number, void (*handler)(int)) {
    CHECK_OK(sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL));
}

static sighandler_t handler_of(int number) {
    struct sigaction action;
    CHECK_OK(sigaction(number, NULL, &action));
    return action.sa_handler;
}

static uint64_t bit(int number) {
    return UINT64_C(1) << (number - 1);
}

static uint64_t blocked_by(pid_t thread) {
    return proc_status(thread, "SigBlk:", 16);
}

static sigset_t block(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    CHECK_OK(pthread_sigmask(SIG_BLOCK, &set, NULL));
    return set;
}

/* Each arming has to wake a tick thread that sleeps toward a deadline an hour away. */
static void wake_it_often(tick_service *service) {
    START(service, .when = HOUR);
    for (int i = 0; i < 10; i++) {
        os_sleep(TICK_MS(1));
        fire_one(service, TICK_US(10));
    }
}

RIG_TEST(signals, a_host_that_blocks_one_later_and_waits_for_it_receives_it, TICK_THREADS,
         ONLY(VENUE_WORKERS)) {
    const sigset_t set = block(SIGTERM);
    int number = 0;
    CHECK_OK(kill(getpid(), SIGTERM));
    wake_it_often(service);
    CHECK_OK(sigwait(&set, &number));
    CHECK_EQ(number, SIGTERM);
    CHECK_OK(pthread_sigmask(SIG_UNBLOCK, &set, NULL));
}

TEST(signals, service_threads_block_all_but_faults_and_the_mask_of_the_host_is_kept) {
    const uint64_t faults = bit(SIGSEGV) | bit(SIGBUS) | bit(SIGFPE) | bit(SIGILL);
    const uint64_t others = bit(SIGHUP) | bit(SIGINT) | bit(SIGQUIT) | bit(SIGUSR1) | bit(SIGUSR2) |
                            bit(SIGPIPE) | bit(SIGALRM) | bit(SIGTERM) | bit(SIGCHLD) |
                            bit(SIGURG) | bit(SIGWINCH) | bit(SIGRTMIN) | bit(SIGRTMAX) |
                            bit(SIGPROF);
    block(SIGPROF); /* Or it would be let in. */
    const uint64_t before = blocked_by(gettid());
    tick_service *service = SERVICE(.driver = TICK_DRIVER_TIMERFD, .workers = 2,
                                    .watchdog = {.after = HOUR, .report = never_reports});
    pid_t threads[PROC_MOST_THREADS];
    CHECK_EQ(blocked_by(gettid()), before);
    CHECK_EQ(proc_threads("tick-", threads), 4);
    for (int i = 0; i < 4; i++) {
        /* A sanitizer blocks everything for moments. */
        AWAIT((blocked_by(threads[i]) & (faults | others)) == others);
    }
    service_close(service);
}

TEST(signals, no_driver_sets_an_action_or_sends_a_signal) {
    const int watched[] = {SIGURG, SIGALRM, SIGUSR1, SIGUSR2, SIGRTMIN};
    sighandler_t before[NSIG] = {0};
    for (size_t i = 0; i < COUNT(watched); i++) {
        set_handler(watched[i], count_signal);
    }
    set_handler(SIGURG, SIG_DFL);
    for (int number = 1; number <= SIGSYS; number++) {
        before[number] = handler_of(number);
    }
    for (int driver = 0; driver < DRIVERS; driver++) {
        struct rig rig;
        rig_open(&rig, (tick_config){.driver = driver}, VENUE_ONE_WORKER);
        wake_it_often(rig.service);
        for (int number = 1; number <= SIGSYS; number++) {
            CHECK(handler_of(number) == before[number]);
        }
        set_handler(SIGURG, count_signal);
        wake_it_often(rig.service);
        set_handler(SIGURG, SIG_DFL);
        rig_close(&rig);
    }
    CHECK_EQ(caught, 0);
}

/* SIGCHLD is left out, since the test runner waits for children. */
static int reset_every_action(void *over) {
    for (int round = 0; !*(atomic_bool *)over; round++) {
        for (int number = 1; number <= SIGRTMAX; number++) {
            if (number != SIGCHLD) {
                (void)signal(number, round % 2 ? SIG_IGN : SIG_DFL);
            }
        }
    }
    return 0;
}

RIG_TEST(signals, no_wake_is_lost_while_the_host_keeps_resetting_every_action, TICK_THREADS,
         ONLY(VENUE_NO_WORKERS)) {
    atomic_bool over = false;
    struct task resetter;
    START(service, .when = HOUR);
    task_start(&resetter, reset_every_action, &over);
    REPEAT_FOR(TICK_MS(300)) {
        fire_one(service, 0);
    }
    over = true;
    task_join(&resetter);
}

static _Thread_local volatile bool is_profiled;
static atomic_int samples_inside;

static void take_sample(int number) {
    (void)number;
    samples_inside += is_profiled;
}

static void work_until_sampled(struct probe *probe) {
    (void)probe;
    is_profiled = true;
    for (const tick_ns began = os_now(); samples_inside < 5;) {
        CHECK(os_now() - began < PATIENCE);
    }
    is_profiled = false;
}

RIG_TEST(signals, the_samples_of_a_profiler_land_in_callbacks, ONLY(TICK_DRIVER_DEFAULT),
         ONLY(VENUE_WORKERS) | ONLY(VENUE_NO_WORKERS)) {
    const struct {
        int timer, signal;
    } samplers[] = {{ITIMER_PROF, SIGPROF}, {ITIMER_VIRTUAL, SIGVTALRM}};
    const struct timeval period = {.tv_usec = 1000};
    for (size_t i = 0; i < COUNT(samplers); i++) {
        samples_inside = 0;
        set_handler(samplers[i].signal, take_sample);
        CHECK_OK(setitimer(samplers[i].timer, &(struct itimerval){period, period}, NULL));
        const struct probe *probe = START(service, .arg = SCRIPT(.on_fire = work_until_sampled));
        AWAIT(probe->released);
        CHECK_OK(setitimer(samplers[i].timer, &(struct itimerval){0}, NULL));
    }
}

struct storm {
    pid_t threads[PROC_MOST_THREADS];
    int count;
    atomic_bool over;
};

/* SIGPROF gets through to the service's threads. There is only one kind of signal, since with two
 * ThreadSanitizer may nest its handlers, and then leaves the thread with every signal blocked. */
static int blow(void *arg) {
    struct storm *storm = arg;
    for (int i = 0; !storm->over; i++) {
        CHECK_OK(tgkill(getpid(), storm->threads[i % storm->count], SIGPROF));
        os_sleep(TICK_US(1));
    }
    return 0;
}

RIG_TEST(signals, a_storm_makes_no_timer_early_and_cuts_no_wait_short, TICK_THREADS,
         ONLY(VENUE_WORKERS)) {
    struct storm storm = {0};
    struct task blower;
    set_handler(SIGPROF, count_signal);
    caught = 0;
    storm.count = proc_threads("tick-", storm.threads);
    storm.threads[storm.count++] = gettid();
    task_start(&blower, blow, &storm);
    AWAIT(caught > 0);
    for (int i = 0; i < 20; i++) {
        fire_one(service, TICK_MS(1));
    }
    struct probe *held = START(service, .arg = HELD);
    AWAIT(held->started);
    const tick_ns began = os_now();
    CHECK_EQ(tick_cancel_wait(service, held->timer, A_WHILE, NULL), -ETIMEDOUT);
    CHECK_EQ(tick_service_stop(service, A_WHILE), -ETIMEDOUT);
    CHECK(os_now() - began >= 2 * A_WHILE);
    storm.over = true;
    task_join(&blower);
    latch_open(&held->gate);
}

#define PERIOD TICK_MS(10)
#define PAUSE (20 * PERIOD)

struct beat {
    tick_ns next;
    _Atomic uint64_t periods, most_missed;
};

static void keep_the_beat(void *arg, const tick_event *event) {
    struct beat *beat = arg;
    CHECK_EQ(event->deadline, beat->next);
    beat->next += (tick_ns)(1 + event->missed) * PERIOD;
    beat->most_missed = event->missed > beat->most_missed ? event->missed : beat->most_missed;
    beat->periods += 1 + event->missed;
}

static void pause_the_parent(void *unused) {
    (void)unused;
    CHECK_OK(kill(getppid(), SIGSTOP));
    os_sleep(PAUSE);
    CHECK_OK(kill(getppid(), SIGCONT));
}

/* A pause takes effect late under load, so it may need another try. */
static bool misses_periods_in_a_pause(tick_service *service, const struct beat *beat) {
    const struct probe *during = START(service, .when = PAUSE / 2);
    child_join(child_start(pause_the_parent, NULL));
    AWAIT(during->released);
    return beat->most_missed >= PAUSE / PERIOD / 2;
}

RIG_TEST(signals, after_sigstop_and_sigcont_missed_periods_merge_or_catch_up, TICK_THREADS,
         ONLY(VENUE_WORKERS)) {
    const tick_ns first = tick_now(service);
    struct beat *merging = NEW(struct beat, 1);
    struct beat *catching_up = NEW(struct beat, 1);
    tick_spec spec = {.callback = keep_the_beat,
                      .arg = merging,
                      .when = first,
                      .period = PERIOD,
                      .flags = TICK_ABSOLUTE};
    merging->next = catching_up->next = first;
    CHECK_OK(tick_schedule(service, &spec, NULL));
    spec.arg = catching_up;
    spec.flags |= TICK_CATCH_UP;
    CHECK_OK(tick_schedule(service, &spec, NULL));
    AWAIT(misses_periods_in_a_pause(service, merging));
    const uint64_t periods = (uint64_t)((tick_now(service) - first) / PERIOD);
    AWAIT(merging->periods > periods && catching_up->periods > periods);
    CHECK_EQ(catching_up->most_missed, 0);
}
