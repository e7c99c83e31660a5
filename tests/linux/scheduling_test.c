/* Threads that start late take after the service's creator, not after the thread that causes them.
 */
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/support.h"

enum { NICEST = 19 };

struct traits {
    int nice, policy, cpus;
};

static struct traits traits_read(void) {
    cpu_set_t cpus;
    CHECK_OK(sched_getaffinity(0, sizeof cpus, &cpus));
    return (struct traits){getpriority(PRIO_PROCESS, 0), sched_getscheduler(0), CPU_COUNT(&cpus)};
}

static void demote_self(bool raises_nice) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK_OK(sched_setaffinity(0, sizeof one, &one));
    CHECK_OK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}));
    if (raises_nice) {
        CHECK_OK(setpriority(PRIO_PROCESS, 0, NICEST));
    }
}

struct census {
    struct traits creator;
    atomic_int threads;
    bool raises_nice;
    tick_service *service;
    uint64_t flags;
};

static void check_thread(void *context, tick_role role, int index) {
    struct census *census = context;
    const struct traits own = traits_read();
    (void)role;
    (void)index;
    CHECK_EQ(own.nice, census->creator.nice);
    CHECK_EQ(own.policy, census->creator.policy);
    CHECK_EQ(own.cpus, census->creator.cpus);
    census->threads++;
}

static int start_urgent_when_demoted(void *context) {
    const struct census *census = context;
    demote_self(census->raises_nice);
    const tick_ns when = census->flags & TICK_POSTED ? 0 : HOUR;
    return tick_schedule(census->service,
                         &(tick_spec){do_nothing, .when = when, .flags = census->flags}, NULL);
}

static void check_urgent_thread(tick_driver driver, uint64_t flags, bool raises_nice) {
    struct census census = {traits_read(), .raises_nice = raises_nice, .flags = flags};
    census.service =
        SERVICE(.driver = driver, .workers = 1, .thread_hook = {check_thread, &census});
    CHECK_OK(run_on_threads(1, start_urgent_when_demoted, &census));
    AWAIT(census.threads == (driver == TICK_DRIVER_DEFAULT ? 3 : 2));
    service_close(census.service);
}

/* Threads that this one starts lack the capability too. */
static void give_up_raising_priorities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];
    CHECK_OK(syscall(SYS_capget, &header, data));
    data[CAP_TO_INDEX(CAP_SYS_NICE)].effective &= ~CAP_TO_MASK(CAP_SYS_NICE);
    CHECK_OK(syscall(SYS_capset, &header, data));
}

TEST(scheduling, the_urgent_thread_takes_after_the_creator) {
    give_up_raising_priorities();
    check_urgent_thread(TICK_DRIVER_DEFAULT, TICK_URGENT, true);
    check_urgent_thread(TICK_DRIVER_DEFAULT, TICK_URGENT | TICK_POSTED, true);
    check_urgent_thread(TICK_DRIVER_POLL, TICK_URGENT, false);
}

static void demote_and_exit(void *unused, const tick_event *event) {
    (void)unused;
    (void)event;
    demote_self(false);
    os_thread_exit();
}

TEST(scheduling, a_replacement_takes_after_the_creator) {
    struct census census = {.creator = traits_read()};
    tick_service *service = SERVICE(.workers = 1, .thread_hook = {check_thread, &census});
    CHECK_OK(tick_after(service, 0, demote_and_exit, NULL, NULL));
    CHECK_OK(tick_schedule(service, &(tick_spec){demote_and_exit, .flags = TICK_DIRECT}, NULL));
    AWAIT(census.threads == 4);
    service_close(service);
}
