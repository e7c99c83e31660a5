/* The host's threads, which synchronise as a real one's locks would. */
#include "tests/schedule/host.h"

#include "platform/descriptor.h"
#include "tests/schedule/machine/races.h"
#include "tests/schedule/machine/system.h"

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
    int loop; /* Its thread, or 0. */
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

static void poll_loop(void *unused) {
    (void)unused;
    for (;;) {
        system_await_descriptor(host.descriptor.number, &host.loop_ended);
        if (host.loop_ended) {
            return;
        }
        if (host.script->driver == ON_ALARM) {
            descriptor_set(&host.descriptor, TICK_NEVER); /* It is a one-shot. */
        }
        host.polls++;
        const int handed_out = tick_poll(host.service, host.script->poll_limit);
        REQUIRE(handed_out >= 0, "tick_poll returned %d", handed_out);
    }
}

/* The manual clock follows the machine's. */
static void advance_to(tick_ns instant) {
    sleep_until(instant);
    const int ran = tick_advance(host.service, instant - tick_now(host.service));
    REQUIRE(ran >= 0, "tick_advance returned %d", ran);
}

static void advance_loop(void *unused) {
    (void)unused;
    while (!host.loop_ended && tick_now(host.service) < MANUAL_BEATS * BEAT) {
        advance_to(tick_now(host.service) + BEAT);
    }
}

static void job_run(void (*run)(void *job), void *job) {
    host.latest_jobs[this_thread].lane = tick_job_lane(job);
    host.latest_jobs[this_thread].is_urgent = tick_job_is_urgent(job);
    run(job);
}

static void submit(void *unused, void (*run)(void *job), void *job) {
    (void)unused;
    step(CALLER);
    if (host.script->pool == HOST_INLINE) {
        job_run(run, job);
    } else if (host.script->scenario->mistake != DROPS_JOB) {
        REQUIRE(host.submitted < JOBS_MOST, "too many jobs");
        jobs[host.submitted] = (struct job){.run = run, .job = job};
        knowledge_release(&jobs[host.submitted++].submitted);
        wake_one(jobs);
    }
    step(CALLER);
    REQUIRE(!host.closed, "a call of submit outlived the service");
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
    return this_thread == host.loop ? host.polls : 0;
}

int host_capacity(void) {
    switch (host.script->pool) {
    case THREE_WORKERS:
        return 3;
    case TWO_WORKERS:
    case HOST_THREADS:
        return 2;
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
        .workers = script->pool == NO_WORKERS ? TICK_NO_WORKERS : host_capacity(),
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
        host.loop = spawn("loop", script->driver == ON_MANUAL ? advance_loop : poll_loop, NULL);
    }
    for (int i = 0; i < POOL_THREADS && script->pool == HOST_THREADS; i++) {
        spawn("host-pool", pool_thread, NULL);
    }
    return host.service;
}

void host_await_rest(void) {
    await_rest();
    if (host.script->driver == ON_MANUAL) {
        join(host.loop);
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
    if (host.loop != 0) {
        join(host.loop);
    }
}

void host_close(void) {
    host.closed = true;
    wake_all(jobs);
    if (host.script->driver == ON_ALARM) {
        descriptor_close(&host.descriptor);
    }
}
