/* An instance's two threads, and its shutdown.
 *
 *   main thread    polls the timers, the signals and the sink, and delivers tasks
 *   store thread   does all that waits for the database, so that no firing does */
#include "scheduler/instance.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler/support.h"
#include "scheduler/work.h"

enum { LAST_SWEEP_MS = 2 * MS_PER_S, RETRY_MS = 200, SHUTDOWN_S = 8 };

/* These last until the process exits: freeing millions of tasks would only delay that. */
static tick_service *service;
static struct work work;      /* Used by the store thread and, once that has ended, by the main. */
static bool has_store_failed; /* The same. */
static int stop_event;        /* Readable once the store thread should end. */

static void *run_store_thread(void *unused) {
    (void)unused;
    struct pollfd stop = {.fd = stop_event, .events = POLLIN};
    for (int64_t next_ms = 0; poll(&stop, 1, (int)larger(0, next_ms - steady_ms())) <= 0;) {
        has_store_failed = !work_step(&work, &next_ms);
        if (has_store_failed || work.is_empty) {
            kill(getpid(), SIGTERM);
            break;
        }
    }
    return NULL;
}

/* Returns a descriptor for the signals that the main thread waits for. */
static int take_signals(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool is_told_to_stop(int signals) {
    bool is_told = false;
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) > 0;)
        is_told |= info.ssi_signo != SIGCHLD;
    return is_told;
}

/* Returns after a stop, once no task is out or the sink's time for that is up. */
static void deliver(const struct sink *sink, int signals) {
    enum { TIMERS, SIGNALS, INPUT, OUTPUT, DESCRIPTORS };
    for (int64_t end_ms = 0;;) {
        struct wait wait = {.input.fd = -1, .output.fd = -1, .timeout_ms = -1};
        const bool is_busy = sink->step(end_ms != 0, &wait);
        if (sink_state.has_failed || (end_ms && (!is_busy || steady_ms() >= end_ms)))
            return;
        if (end_ms)
            wait_at_most(&wait, end_ms - steady_ms());
        struct pollfd ready[DESCRIPTORS] = {[TIMERS] = {.fd = tick_fd(service), .events = POLLIN},
                                            [SIGNALS] = {.fd = signals, .events = POLLIN},
                                            [INPUT] = wait.input,
                                            [OUTPUT] = wait.output};
        poll(ready, DESCRIPTORS, wait.timeout_ms);
        if (ready[TIMERS].revents)
            must_succeed(tick_poll(service, 0));
        if (ready[SIGNALS].revents && is_told_to_stop(signals) && !end_ms)
            end_ms = steady_ms() + sink->stop_ms;
    }
}

static void on_shutdown_overdue(int signal_number) {
    (void)signal_number;
    static const char message[] =
        "scheduler: gave up on the store; the leases will expire, and the last firings repeat\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static const struct sink *choose_sink(const struct options *options) {
    struct stat output;
    if (options->command)
        return &worker_sink;
    return fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode) ? &file_sink
                                                                         : &stream_sink;
}

int instance_run(struct store *store, const struct options *options) {
    const int signals = take_signals();
    stop_event = eventfd(0, EFD_CLOEXEC);
    if (signals < 0 || stop_event < 0)
        err(EXIT_FAILURE, "cannot create a descriptor");
    /* Tasks come due while the machine is suspended, too. */
    const tick_config config = {.driver = TICK_DRIVER_POLL, .clock = TICK_CLOCK_BOOTTIME};
    must_succeed(tick_service_create(&config, &service));
    const struct sink *sink = choose_sink(options);
    work_init(&work, store, window_create(service), sink, options);
    if (!sink->open(work.window, options))
        return EXIT_FAILURE;
    pthread_t store_thread;
    if ((errno = pthread_create(&store_thread, NULL, run_store_thread, NULL)))
        err(EXIT_FAILURE, "cannot start a thread");

    deliver(sink, signals);
    if (sink->close)
        sink->close();
    signal(SIGALRM, on_shutdown_overdue);
    alarm(SHUTDOWN_S);
    eventfd_write(stop_event, 1);
    pthread_join(store_thread, NULL);
    const int64_t sweep_end_ms = has_store_failed ? 0 : steady_ms() + LAST_SWEEP_MS;
    enum outcome outcome;
    while ((outcome = work_finish(&work, sweep_end_ms)) == STORE_RETRY) /* Until the alarm. */
        sleep_ms(RETRY_MS);
    return outcome == STORE_OK && !has_store_failed && !sink_state.has_failed ? EXIT_SUCCESS
                                                                              : EXIT_FAILURE;
}
