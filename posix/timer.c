/* Keeps tickpool's timers armed for a POSIX timer's setting, and notifies.
 *
 * The setting alone says what has expired. A tickpool timer only has to fire no later than that: if
 * it is early, its callback finds no expiry and arms it again. So timer_set needs the helper thread
 * only for a deadline earlier than the one that is armed. */
#include "posix/timer.h"

#include <limits.h>
#include <sys/prctl.h>

#include "posix/pool.h"
#include "posix/wakeup.h"

/* This is the timer slack that Linux gives a thread by default. */
#define MAX_LEEWAY TICK_US(50)

static void armed_for_set_locked(struct timer *timer, int64_t deadline) {
    for (enum base base = 0; base < BASE_COUNT; base++) {
        atomic_store(&timer->armed_for[base], deadline);
    }
}

/*  timer_set            timer_arm_locked
 *  store setting        store armed_for = never
 *  load armed_for       load setting                 At least one side sees the other's store. */
static void timer_arm_locked(struct timer *timer) {
    armed_for_set_locked(timer, TICK_NEVER);
    const struct setting setting = setting_load(&timer->setting);
    for (enum base base = 0; base <= timer->absolute_base; base++) {
        const int64_t due = setting_due(setting, base);
        atomic_store(&timer->armed_for[base], due);
        if (due == TICK_NEVER) {
            tick_disarm(timer->service, timer->ticks[base]);
        } else {
            /* This fails only if the timer has been deleted. */
            tick_reset_at(timer->service, timer->ticks[base], due, 0);
        }
    }
}

/* Returns false if the timer's other tickpool timer is notifying. The end of a notification arms
 * both, so until then no setting needs the helper thread. */
static bool notification_begin(struct timer *timer) {
    pthread_mutex_lock(&timer->lock);
    const bool was_notifying = timer->is_notifying;
    timer->is_notifying = true;
    armed_for_set_locked(timer, INT64_MIN);
    pthread_mutex_unlock(&timer->lock);
    return !was_notifying;
}

static void notification_end(void *arg) {
    struct timer *timer = arg;
    if (!pool_has_forked()) {
        pthread_mutex_lock(&timer->lock);
        timer->is_notifying = false;
        timer_arm_locked(timer);
        pthread_mutex_unlock(&timer->lock);
    }
}

/* The function may treat the thread as its own. The next must find every signal blocked, as under
 * glibc, and no request to cancel. */
static void notification_run(struct timer *timer) {
    const uint64_t expiries = setting_take_expiries(&timer->setting, timer->steady_clock);
    if (expiries == 0) {
        return;
    }
    atomic_store(&timer->overruns, expiries > INT_MAX ? INT_MAX : (int)(expiries - 1));
    timer->function(timer->value);

    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_testcancel();
}

static void on_fired(void *timer, const tick_event *event) {
    (void)event;
    if (notification_begin(timer)) {
        pthread_cleanup_push(notification_end, timer);
        notification_run(timer);
        pthread_cleanup_pop(true);
    }
}

static void on_released(void *timer, tick_end why) {
    (void)why;
    table_drop(timer);
}

/* A wake-up costs many times more than a notification, so deadlines that are close share one. A
 * thread that wants precision has less timer slack, or none under a real-time policy. */
static tick_ns leeway_of_thread(void) {
    const int slack = prctl(PR_GET_TIMERSLACK);
    return slack >= 0 && slack < MAX_LEEWAY ? slack : MAX_LEEWAY;
}

/* Each tickpool timer holds the POSIX timer. They exist from the start, so that no later arming can
 * fail for want of memory. */
static int ticks_start(struct timer *timer) {
    const tick_ns leeway = leeway_of_thread();
    for (enum base base = 0; base <= timer->absolute_base; base++) {
        const tick_spec spec = {.callback = on_fired,
                                .release = on_released,
                                .arg = timer,
                                .leeway = leeway,
                                .flags = TICK_DISARMED | (base == BASE_WALL ? TICK_WALL_CLOCK : 0)};
        const int error = tick_schedule(timer->service, &spec, &timer->ticks[base]);
        if (error != 0) {
            return error;
        }
        table_hold(timer);
    }
    return 0;
}

static void ticks_cancel(const struct timer *timer) {
    for (enum base base = 0; base < BASE_COUNT; base++) {
        tick_cancel(timer->service, timer->ticks[base]);
    }
}

int timer_open(tick_service *service, clockid_t clock, const struct sigevent *event, timer_t *id) {
    struct timer *timer;
    int error = table_take(&timer);
    if (error != 0) {
        return error;
    }
    timer->setting = (struct setting_cell){0};
    timer->overruns = 0;
    timer->function = event->sigev_notify_function;
    timer->value = event->sigev_value;
    timer->steady_clock = clock == CLOCK_REALTIME ? CLOCK_MONOTONIC : clock;
    timer->absolute_base = clock == CLOCK_REALTIME ? BASE_WALL : BASE_STEADY;
    timer->service = service;
    for (enum base base = 0; base < BASE_COUNT; base++) {
        timer->armed_for[base] = TICK_NEVER;
        timer->ticks[base] = (tick_timer){0};
    }
    error = ticks_start(timer);
    if (error == 0) {
        *id = table_publish(timer);
    } else {
        ticks_cancel(timer);
    }
    table_drop(timer);
    return error;
}

bool timer_close(struct timer *timer) {
    if (!table_withdraw(timer)) {
        return false;
    }
    ticks_cancel(timer);
    return true;
}

void timer_set(struct timer *timer, bool is_absolute, const struct itimerspec *value,
               struct itimerspec *old) {
    struct setting setting = setting_of(
        value, is_absolute, is_absolute ? timer->absolute_base : BASE_STEADY, timer->steady_clock);
    atomic_store(&timer->overruns, 0);
    const struct setting replaced = setting_replace(&timer->setting, &setting, timer->steady_clock);
    if (old != NULL) {
        *old = setting_remaining(replaced, timer->steady_clock);
    }
    if (setting_due(setting, BASE_STEADY) < atomic_load(&timer->armed_for[BASE_STEADY]) ||
        setting_due(setting, BASE_WALL) < atomic_load(&timer->armed_for[BASE_WALL])) {
        table_mark(timer);
        wakeup_send();
    }
}

void timer_follow(struct timer *timer) {
    pthread_mutex_lock(&timer->lock);
    if (!timer->is_notifying) {
        timer_arm_locked(timer);
    }
    pthread_mutex_unlock(&timer->lock);
}
