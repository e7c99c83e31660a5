/* Runs a pass on the thread of a caller, which stands in for the tick thread. */
#include "timer/driver/poll.h"

/* Handing a timer out touches a few entries, so each timer of a poll's limit adds this much to the
 * poll's budget. */
enum { WORK_PER_TIMER = 4 };

struct poll {
    struct driver *driver;
    struct pass pass;
    void (*body)(struct driver *driver, struct pass *pass, void *context);
    void *context;
};

static void poll_body(void *context) {
    struct poll *poll = context;
    poll->body(poll->driver, &poll->pass, poll->context);
}

static void poll_cleanup(void *context) {
    const struct poll *poll = context;
    struct core *core = poll->driver->core;
    if (core_check(core) == 0) { /* A callback may have forked. */
        poll->driver->kind->poll_end(poll->driver, poll->pass.budget);
        atomic_fetch_sub(&core->active_calls, 1);
    }
}

int poll_run(struct driver *driver, struct pass pass,
             void (*body)(struct driver *driver, struct pass *pass, void *context), void *context) {
    if (atomic_exchange(&driver->polling, true)) {
        return -EBUSY;
    }
    handover(driver->core, HANDOVER_SERVICE_DRIVEN, 0);
    struct poll poll = {driver, pass, body, context};
    atomic_fetch_add_explicit(&driver->core->active_calls, 1, memory_order_relaxed);
    thread_guard(poll_body, poll_cleanup, &poll);
    const int error = core_check(driver->core);
    poll_cleanup(&poll);
    return error != 0 ? error : poll.pass.count < INT32_MAX ? (int)poll.pass.count : INT32_MAX;
}

static void poll_pass(struct driver *driver, struct pass *pass, void *unused) {
    (void)unused;
    if (driver->kind->poll_begin != NULL) {
        driver->kind->poll_begin(driver);
    }
    pass->at = dispatch_instant(driver->core);
    dispatch_run(driver->core, pass);
}

struct pass poll_pass_for(size_t limit) {
    if (limit == 0 || limit >= INT32_MAX) {
        return (struct pass){.limit = SIZE_MAX, .budget = WORK_UNLIMITED};
    }
    return (struct pass){.limit = limit, .budget = PASS_BUDGET + WORK_PER_TIMER * (int64_t)limit};
}

int poll_once(struct driver *driver, struct pass pass) {
    return poll_run(driver, pass, poll_pass, NULL);
}

int driver_poll(struct driver *driver, size_t limit) {
    return poll_once(driver, poll_pass_for(limit));
}
