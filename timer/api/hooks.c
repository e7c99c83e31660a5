/* Calls the host's hooks with thread cancellation disabled. */
#include "timer/api/hooks.h"

#include "platform/cancel.h"

static tick_ns shielded_now(void *context) {
    const tick_alarm *alarm = context;
    const int state = cancel_disable();
    const tick_ns now = alarm->now(alarm->context);
    cancel_restore(state);
    return now;
}

static void shielded_set(void *context, tick_ns deadline) {
    const tick_alarm *alarm = context;
    const int state = cancel_disable();
    alarm->set(alarm->context, deadline);
    cancel_restore(state);
}

static void shielded_submit(void *context, void (*run)(void *job), void *job) {
    const tick_executor *executor = context;
    const int state = cancel_disable();
    executor->submit(executor->context, run, job);
    cancel_restore(state);
}

void host_hooks_shield(struct host_hooks *hooks, tick_config *config) {
    *hooks = (struct host_hooks){config->alarm, config->executor};
    if (config->alarm.set != NULL) {
        config->alarm = (tick_alarm){shielded_now, shielded_set, &hooks->alarm};
    }
    if (config->executor.submit != NULL) {
        config->executor = (tick_executor){shielded_submit, &hooks->executor};
    }
}
