/* Starts the library's threads, and forgets them in a child. */
#include "posix/services.h"

#include "posix/pool.h"
#include "posix/timer.h"
#include "posix/wakeup.h"

static struct services {
    pthread_mutex_t lock; /* Guards the rest. */
    bool has_helper;
    tick_service *by_clock[TICK_CLOCK_BOOTTIME + 1];
} services = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The helper thread does what a signal handler may not: it calls tickpool, and starts threads. */
static void *helper_main(void *unused) {
    pthread_setname_np(pthread_self(), "posix-helper");
    for (;;) {
        table_visit_marked(timer_follow);
        wakeup_wait(pool_resize());
    }
    return unused;
}

static int threads_start_locked(tick_clock clock) {
    if (!services.has_helper) {
        pthread_t helper;
        const int error = pthread_create(&helper, NULL, helper_main, NULL);
        if (error != 0) {
            return -error;
        }
        pthread_detach(helper);
        services.has_helper = true;
    }
    const tick_config config = {.clock = clock, .executor = {.submit = pool_submit}};
    return tick_service_create(&config, &services.by_clock[clock]);
}

/* The threads inherit a full signal mask, as those of glibc do. */
static int service_start_locked(tick_clock clock) {
    sigset_t all, mask;
    int cancel_state;
    sigfillset(&all);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    const int error = threads_start_locked(clock);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    return error;
}

/* No lock is taken before a fork, since a signal handler may fork. The child starts afresh. */
static void services_after_fork(void) {
    services = (struct services){.lock = PTHREAD_MUTEX_INITIALIZER};
    table_after_fork();
    pool_after_fork();
}

/* A program may create timers in a fork handler of its own, which must then run after ours and
 * after tickpool's. Handlers run in the order of their installation, and tickpool installs its own
 * with its first service. This one has no thread. */
int services_prepare(void) {
    tick_service *first = NULL;
    const int error = tick_service_create(&(tick_config){.driver = TICK_DRIVER_MANUAL}, &first);
    tick_service_destroy(first);
    return error != 0 ? error : -pthread_atfork(NULL, NULL, services_after_fork);
}

int services_provide(clockid_t clock, tick_service **service) {
    const tick_clock steady = clock == CLOCK_BOOTTIME ? TICK_CLOCK_BOOTTIME : TICK_CLOCK_MONOTONIC;
    pthread_mutex_lock(&services.lock);
    const int error = services.by_clock[steady] != NULL ? 0 : service_start_locked(steady);
    *service = services.by_clock[steady];
    pthread_mutex_unlock(&services.lock);
    return error;
}
