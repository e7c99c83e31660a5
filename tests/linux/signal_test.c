/* The service among the host's signals: masks, SIGURG, a profiler, a storm, and a stopped process.
 */
#include <poll.h>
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

TEST(sigurg, only_the_default_driver_installs_a_handler_and_it_goes_with_the_service) {
    for (int driver = DRIVERS - 1; driver >= 0; driver--) {
        struct rig rig;
        rig_open(&rig, (tick_config){.driver = driver}, VENUE_ONE_WORKER);
        wake_it_often(rig.service);
        CHECK_EQ(handler_of(SIGURG) != SIG_DFL, driver == TICK_DRIVER_DEFAULT);
        rig_close(&rig);
        CHECK(handler_of(SIGURG) == SIG_DFL);
    }
}

TEST(sigurg, a_handler_that_was_there_first_is_kept_and_sees_no_signal) {
    set_handler(SIGURG, count_signal);
    tick_service *service = SERVICE(.workers = 1);
    wake_it_often(service);
    service_close(service);
    CHECK(handler_of(SIGURG) == count_signal);
    CHECK_EQ(caught, 0);
}

TEST(sigurg, a_handler_installed_later_is_kept_and_sees_at_most_one_stray_signal) {
    tick_service *service = SERVICE(.workers = 1);
    wake_it_often(service);
    os_sleep(A_WHILE);
    set_handler(SIGURG, count_signal);
    const tick_ns began = os_now();
    wake_it_often(service);
    const int strays = caught; /* The signal is repeated for a thread that is slow to wake. */
    CHECK_BETWEEN(strays, 0, 1 + (os_now() - began) / TICK_MS(200));

    /* From now on the signal is the host's alone. */
    const sigset_t set = block(SIGURG);
    int number = 0;
    CHECK_OK(kill(getpid(), SIGURG));
    wake_it_often(service);
    CHECK_EQ(caught, strays);
    CHECK_OK(sigwait(&set, &number));
    service_close(service);
    CHECK(handler_of(SIGURG) == count_signal);
}

TEST(sigurg, timers_fire_although_the_host_resets_or_ignores_it_before_or_after) {
    const sighandler_t dispositions[] = {SIG_DFL, SIG_IGN};
    for (size_t i = 0; i < COUNT(dispositions); i++) {
        set_handler(SIGURG, dispositions[i]);
        tick_service *service = SERVICE(.workers = 1);
        for (int round = 0; round < 3; round++) {
            wake_it_often(service);
            set_handler(SIGURG, dispositions[i]);
        }
        service_close(service);
        CHECK(handler_of(SIGURG) == dispositions[i]);
    }
}

TEST(sigurg, is_left_alone_if_the_host_ignores_or_blocks_it) {
    for (int blocks = 0; blocks < 2; blocks++) {
        const sighandler_t disposition = blocks ? SIG_DFL : SIG_IGN;
        set_handler(SIGURG, disposition);
        if (blocks) {
            block(SIGURG);
        }
        tick_service *service = SERVICE(.workers = 1);
        wake_it_often(service);
        CHECK(handler_of(SIGURG) == disposition);
        service_close(service);
    }
}

#if !SANITIZED
/* In a child, since a thread of the test runner's could take the signal. */
static void wait_for_sigurg(void *unused) {
    (void)unused;
    tick_service *first = SERVICE(.workers = 1);
    tick_service *second = SERVICE(.workers = 1);
    const sigset_t set = block(SIGURG);
    for (int round = 0; round < 3; round++) {
        int number = 0;
        os_sleep(TICK_MS(2));
        CHECK_OK(kill(getpid(), SIGURG));
        os_sleep(A_WHILE);
        CHECK_OK(sigwait(&set, &number));
        wake_it_often(first);
        wake_it_often(second);
    }
    service_close(first);
    service_close(second);
}

TEST(sigurg, reaches_a_host_that_blocks_it_later_and_waits_for_it) {
    child_join(child_start(wait_for_sigurg, NULL));
}
#endif

static struct sigaction chained;

/* As a host does that takes every handler for the kind with one argument. */
static void chain_carelessly(int number) {
    chained.sa_sigaction(number, NULL, NULL);
}

TEST(sigurg, our_handler_may_be_called_by_a_later_one_and_be_put_back) {
    tick_service *service = SERVICE(.workers = 1);
    wake_it_often(service);
    CHECK_OK(sigaction(SIGURG, NULL, &chained));
    set_handler(SIGURG, chain_carelessly);
    wake_it_often(service);
    set_handler(SIGURG, chained.sa_handler);
    wake_it_often(service);
    service_close(service);
}

TEST(sigurg, the_last_service_restores_the_whole_action) {
    struct sigaction action = {.sa_handler = SIG_DFL, .sa_flags = SA_NODEFER};
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK_OK(sigaction(SIGURG, &action, NULL));
    tick_service *first = SERVICE(.workers = 1);
    tick_service *second = SERVICE(.workers = 1);
    service_close(first);
    wake_it_often(second);
    CHECK(handler_of(SIGURG) != SIG_DFL);
    service_close(second);
    CHECK_OK(sigaction(SIGURG, NULL, &action));
    CHECK(action.sa_handler == SIG_DFL && sigismember(&action.sa_mask, SIGUSR1));
    CHECK_EQ(action.sa_flags & (SA_NODEFER | SA_RESTART | SA_SIGINFO), SA_NODEFER);
}

/* Every other wait is under an empty mask, which would let in a signal that was only blocked. */
static void wait_in_a_system_call(void *calls, const tick_event *event) {
    (void)event;
    sigset_t none;
    sigemptyset(&none);
    const bool unblocks = ++*(atomic_int *)calls % 2;
    CHECK_OK(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000}, unblocks ? &none : NULL));
}

SERVICE_TEST(sigurg, never_interrupts_a_callback_on_the_tick_thread, .workers = TICK_NO_WORKERS) {
    uint64_t random = SEED();
    atomic_int calls = 0;
    int armed = 0;
    REPEAT_FOR(TICK_MS(500)) {
        for (int i = 0; i < 2; i++, armed++) {
            CHECK_OK(tick_after(service, random_magnitude(&random, TICK_US(50)),
                                wait_in_a_system_call, &calls, NULL));
            busy_wait(random_magnitude(&random, TICK_US(50)));
        }
        if (armed - calls > 100) {
            AWAIT(calls == armed);
        }
    }
    AWAIT(calls == armed);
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

static int blow(void *arg) {
    struct storm *storm = arg;
    for (int i = 0; !storm->over; i++) {
        CHECK_OK(tgkill(getpid(), storm->threads[i / 2 % storm->count], i % 2 ? SIGURG : SIGUSR1));
        os_sleep(TICK_US(1));
    }
    return 0;
}

RIG_TEST(signals, a_storm_makes_no_timer_early_and_cuts_no_wait_short, TICK_THREADS,
         ONLY(VENUE_WORKERS)) {
    struct storm storm = {0};
    struct task blower;
    set_handler(SIGUSR1, count_signal);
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
