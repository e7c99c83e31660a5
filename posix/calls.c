/* The five POSIX functions. Each serves a timer of ours, or passes the call to the C library. */
#include "posix/libc.h"
#include "posix/services.h"
#include "posix/timer.h"

#define EXPORTED __attribute__((visibility("default")))

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static struct libc libc; /* Written once, as is the next. */
static int load_error;

static void library_prepare(void) {
    libc = libc_find();
    load_error = services_prepare();
}

/* Each call repeats this, since another library's constructor may come first. A timer's id proves
 * that it has finished, and from then on it only reads a word, which a signal handler may do. */
__attribute__((constructor)) static void library_load(void) {
    pthread_once(&load_once, library_prepare);
}

static const struct libc *libc_get(void) {
    library_load();
    return &libc;
}

/* Turns 0 or a negative errno into a POSIX result. */
static int result_of(int error) {
    if (error == 0) {
        return 0;
    }
    errno = -error;
    return -1;
}

static bool is_served(clockid_t clock, const struct sigevent *event) {
    return (clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME) &&
           event != NULL && event->sigev_notify == SIGEV_THREAD &&
           event->sigev_notify_attributes == NULL;
}

/* The C library's header gives the parameters reserved names.
 * NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int timer_create(clockid_t clock, struct sigevent *restrict event, timer_t *restrict id) {
    if (!is_served(clock, event)) {
        return libc_get()->create(clock, event, id);
    }
    library_load();
    tick_service *service = NULL;
    const int error = load_error != 0 ? load_error : services_provide(clock, &service);
    return result_of(error != 0 ? error : timer_open(service, clock, event, id));
}

EXPORTED int timer_delete(timer_t id) {
    if (!table_is_our_id(id)) {
        return libc_get()->destroy(id);
    }
    struct timer *timer = table_find(id);
    if (timer == NULL) {
        return result_of(-EINVAL);
    }
    const bool has_closed = timer_close(timer);
    table_drop(timer);
    return result_of(has_closed ? 0 : -EINVAL);
}

EXPORTED int timer_settime(timer_t id, int flags, const struct itimerspec *restrict value,
                           struct itimerspec *restrict old) {
    if (!table_is_our_id(id)) {
        return libc_get()->settime(id, flags, value, old);
    }
    struct timer *timer = setting_is_valid(value) ? table_find(id) : NULL;
    if (timer == NULL) {
        return result_of(-EINVAL);
    }
    timer_set(timer, flags & TIMER_ABSTIME, value, old);
    table_drop(timer);
    return 0;
}

EXPORTED int timer_gettime(timer_t id, struct itimerspec *value) {
    if (!table_is_our_id(id)) {
        return libc_get()->gettime(id, value);
    }
    struct timer *timer = table_find(id);
    if (timer == NULL) {
        return result_of(-EINVAL);
    }
    if (value != NULL) {
        *value = setting_remaining(setting_load(&timer->setting), timer->steady_clock);
    }
    table_drop(timer);
    return result_of(value != NULL ? 0 : -EFAULT);
}

EXPORTED int timer_getoverrun(timer_t id) {
    if (!table_is_our_id(id)) {
        return libc_get()->getoverrun(id);
    }
    struct timer *timer = table_find(id);
    if (timer == NULL) {
        return result_of(-EINVAL);
    }
    const int overruns = atomic_load(&timer->overruns);
    table_drop(timer);
    return overruns;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
