/* The host's threads, which synchronise as a real one's locks would. */
#include "tests/schedule/host.h"

#include "platform/descriptor.h"
#include "tests/schedule/machine/system.h"
#include "tests/schedule/record.h"

enum {
    POOL_THREADS = 2,
    JOBS_MOST = 128,
    MANUAL_BEATS = 3,
    SPIN_NS = 8,
};

struct job {
    void (*run)(void *job);
    void *job;
    struct knowledge submitted;
};

static struct host {
    const struct script *script;
    tick_service *service;
    int loops[POOL_THREADS]; /* Their threads, or 0. Only polling workers have a second. */
    struct descriptor descriptor;
    bool loop_ended, closed, setting_alarm;
    int polls, submitted, taken;
    int urgent_thread; /* Or 0. */
    struct {
        uint64_t lane;
        bool is_urgent;
    } latest_jobs[THREADS_MOST];
} host;
static struct job jobs[JOBS_MOST];

static void alarm_set(void *unused, tick_ns deadline) {
    (void)unused;
    REQUIRE(!host.setting_alarm, "calls of the alarm's set overlap");
    host.setting_alarm = true;
    if (host.script->scenario->mistake != DROPS_ALARM) {
        descriptor_set(&host.descriptor, deadline);
    }
    step(CALLER);
    host.setting_alarm = false;
}

void host_linger(void) {
    if (by_chance(2)) {
        sleep_until(now + BEAT);
    }
}

static bool has_rival_polls(void) {
    return (host.script->scenario->actions | host.script->scenario->callback_actions) & POLL;
}

void host_poll_beside_loop(bool is_inside_callback) {
    const int result = tick_poll(host.service, host.script->poll_limit);
    REQUIRE(host.script->pool != POLLERS ? result >= 0 || result == -EBUSY
            : is_inside_callback         ? result == -EBUSY
                                         : result >= 0,
            "tick_poll returned %d", result);
}

static void poll_loop(void *unused) {
    (void)unused;
    for (;;) {
        system_await_descriptor(host.descriptor.number, &host.loop_ended);
        if (host.loop_ended) {
            host_linger();
            return;
        }
        if (host.script->driver == ON_ALARM) {
            descriptor_set(&host.descriptor, TICK_NEVER); /* It is a one-shot. */
        }
        host.polls++;
        const int handed_out = tick_poll(host.service, host.script->poll_limit);
        REQUIRE(handed_out >= 0 ||
                    (handed_out == -EBUSY && has_rival_polls() && host.script->pool != POLLERS),
                "tick_poll returned %d", handed_out);
        step_aside(CALLER);
    }
}

/* The manual clock follows the machine's. */
static void advance_to(tick_ns instant) {
    sleep_until(instant);
    const int fired_before = run.firings + run.churn.fired;
    int ran = 0;
    while ((ran = tick_advance(host.service, instant - tick_now(host.service))) == -EBUSY &&
           has_rival_polls()) {
        step_aside(CALLER);
    }
    REQUIRE(ran >= 0, "tick_advance returned %d", ran);
    /* Only its release shows that a group with no callback has fired. */
    if (!has_rival_polls() && !(host.script->scenario->traits & NO_CALLBACK)) {
        REQUIRE(ran == run.firings + run.churn.fired - fired_before, "tick_advance miscounted");
        for (EACH_TIMER(timer)) {
            expect_returned(timer, timer->firings);
        }
    }
}

static void advance_loop(void *unused) {
    (void)unused;
    while (!host.loop_ended && tick_now(host.service) < MANUAL_BEATS * BEAT) {
        advance_to(tick_now(host.service) + BEAT);
    }
}

static void job_run(void (*function)(void *job), void *job) {
    host.latest_jobs[this_thread].lane = tick_job_lane(job);
    host.latest_jobs[this_thread].is_urgent = tick_job_is_urgent(job);
    function(job);
}

static void submit(void *unused, void (*function)(void *job), void *job) {
    (void)unused;
    step(CALLER);
    if (host.script->pool == HOST_INLINE) {
        job_run(function, job);
    } else if (host.script->scenario->mistake != DROPS_JOB) {
        REQUIRE(host.submitted < JOBS_MOST, "too many jobs");
        jobs[host.submitted] = (struct job){.run = function, .job = job};
        knowledge_release(&jobs[host.submitted++].submitted);
        wake_one(jobs);
    }
    step(CALLER);
    REQUIRE(!run.stop_has_succeeded, "a call of submit outlived a stop");
}

static void pool_thread(void *unused) {
    (void)unused;
    while (!host.closed) {
        if (host.taken == host.submitted) {
            block(jobs, TICK_NEVER);
        } else {
            const struct job *job = &jobs[host.taken++];
            knowledge_acquire(&job->submitted);
            job_run(job->run, job->job);
        }
    }
}

static void thread_started(void *unused, tick_role role, int index) {
    (void)unused;
    (void)index;
    if (role == TICK_ROLE_URGENT) {
        host.urgent_thread = this_thread;
    }
}

bool host_on_urgent_thread(void) {
    return this_thread != 0 && this_thread == host.urgent_thread;
}

bool host_may_run(uint64_t lane, bool is_urgent) {
    if (host.script->pool & (HOST_THREADS | HOST_INLINE)) {
        return lane == host.latest_jobs[this_thread].lane &&
               is_urgent >= host.latest_jobs[this_thread].is_urgent;
    }
    return is_urgent || !host_on_urgent_thread();
}

int host_current_poll(void) {
    return this_thread == host.loops[0] && host.script->pool != POLLERS ? host.polls : 0;
}

int host_capacity(void) {
    switch (host.script->pool) {
    case THREE_WORKERS:
        return 3;
    case TWO_WORKERS:
    case HOST_THREADS:
        return 2;
    case POLLERS: /* A second one could enter a service that is being destroyed. */
        return host.script->scenario->ending == AFTER_CALLBACK ? 1 : 2;
    default:
        return 1;
    }
}

static tick_config config_of(const struct script *script) {
    static const tick_driver drivers[] = {[ON_TIMERFD] = TICK_DRIVER_TIMERFD,
                                          [ON_POLL] = TICK_DRIVER_POLL,
                                          [ON_ALARM] = TICK_DRIVER_ALARM,
                                          [ON_MANUAL] = TICK_DRIVER_MANUAL};
    return (tick_config){
        .workers = script->pool == NO_WORKERS ? TICK_NO_WORKERS
                   : script->pool == POLLERS  ? TICK_POLLING_WORKERS
                                              : host_capacity(),
        .max_timers = script->max_timers,
        .max_posts = script->max_posts,
        .driver = drivers[script->driver],
        .queue = script->queue,
        .spin = script->driver == ON_SPIN ? SPIN_NS : 0,
        .alarm = {.now = clock_monotonic, .set = alarm_set},
        .executor = {.submit = script->pool & (HOST_THREADS | HOST_INLINE) ? submit : NULL},
        .thread_hook = {.started = thread_started},
    };
}

tick_service *host_open(const struct script *script) {
    host = (struct host){.script = script};
    if (script->driver == ON_ALARM) {
        descriptor_open(&host.descriptor, CLOCK_KIND_MONOTONIC);
    }
    refusal_odds = script->scenario->resources == REFUSED_FROM_START ? 8 : 0;
    const tick_config config = config_of(script);
    const int error = tick_service_create(&config, &host.service);
    if (error != 0) {
        REQUIRE(refusal_odds != 0 && (error == -ENOMEM || error == -EAGAIN || error == -EMFILE),
                "tick_service_create returned %d", error);
        return NULL;
    }
    if (script->driver == ON_POLL) {
        host.descriptor.number = tick_fd(host.service);
    }
    if (script->driver & (ON_POLL | ON_ALARM | ON_MANUAL)) {
        host.loops[0] = spawn("loop", script->driver == ON_MANUAL ? advance_loop : poll_loop, NULL);
    }
    if (script->pool == POLLERS && host_capacity() > 1) {
        host.loops[1] = spawn("loop", poll_loop, NULL);
    }
    for (int i = 0; i < POOL_THREADS && script->pool == HOST_THREADS; i++) {
        spawn("host-pool", pool_thread, NULL);
    }
    return host.service;
}

void host_await_rest(void) {
    await_rest();
    if (host.script->driver == ON_MANUAL) {
        join(host.loops[0]);
        advance_to(TICK_S(1000));
        await_rest();
    }
}

void host_end_loop(void) {
    host.loop_ended = true;
    system_wake_descriptor(host.descriptor.number);
}

void host_join_loop(void) {
    host_end_loop();
    for (int i = 0; i < POOL_THREADS && host.loops[i] != 0; i++) {
        join(host.loops[i]);
    }
}

void host_close(void) {
    host.closed = true;
    wake_all(jobs);
    if (host.script->driver == ON_ALARM) {
        descriptor_close(&host.descriptor);
    }
}
