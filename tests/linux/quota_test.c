/* The default pool under a cgroup's quota. The linker routes fopen and sched_getaffinity through
 * here, so that a test can show the library 64 processors, and files of its own. */
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "tests/linux/proc.h"
#include "tests/support/support.h"

#define MOUNT(root, mount, type, options)                                                          \
    "31 2 0:27 " root " " mount " rw shared:9 - " type " cgroup " options "\n"
#define VERSION_2 MOUNT("/", "/cg", "cgroup2", "rw")

struct container {
    const char *name;
    int workers;
    const char *groups, *mounts;
    struct {
        const char *path, *text;
    } files[4];
};

static const struct container *_Atomic container;

FILE *real_fopen(const char *path, const char *mode) __asm__("__real_fopen");
FILE *fake_fopen(const char *path, const char *mode) __asm__("__wrap_fopen");
int real_sched_getaffinity(pid_t thread, size_t size,
                           cpu_set_t *set) __asm__("__real_sched_getaffinity");
int fake_sched_getaffinity(pid_t thread, size_t size,
                           cpu_set_t *set) __asm__("__wrap_sched_getaffinity");

FILE *fake_fopen(const char *path, const char *mode) {
    const struct container *shown = container;
    if (shown == NULL) {
        return real_fopen(path, mode);
    }
    const char *text = strcmp(path, "/proc/self/cgroup") == 0      ? shown->groups
                       : strcmp(path, "/proc/self/mountinfo") == 0 ? shown->mounts
                                                                   : NULL;
    for (size_t i = 0; i < COUNT(shown->files) && shown->files[i].path != NULL; i++) {
        text = strcmp(path, shown->files[i].path) == 0 ? shown->files[i].text : text;
    }
    return text != NULL ? fmemopen((void *)text, strlen(text), "r") : NULL;
}

int fake_sched_getaffinity(pid_t thread, size_t size, cpu_set_t *set) {
    const int result = real_sched_getaffinity(thread, size, set);
    if (container != NULL) {
        CPU_ZERO_S(size, set);
        memset(set, 0xff, 64 / 8);
    }
    return result;
}

static const struct container containers[] = {
    {"no files", 16, NULL, NULL, {{0}}},
    {"no /proc", 3, NULL, NULL, {{"/sys/fs/cgroup/cpu.max", "300000 100000\n"}}},
    {"no quota", 16, "0::/\n", VERSION_2, {{"/cg/cpu.max", "max 100000\n"}}},
    {"a quota of 2", 2, "0::/\n", VERSION_2, {{"/cg/cpu.max", "200000 100000\n"}}},
    {"a fraction", 5, "0::/a\n", VERSION_2, {{"/cg/a/cpu.max", "41000 10000\n"}}},
    {"less than one", 2, "0::/a\n", VERSION_2, {{"/cg/a/cpu.max", "1000 100000\n"}}},
    {"a huge one", 16, "0::/a\n", VERSION_2, {{"/cg/a/cpu.max", "99999999999999999999 1\n"}}},
    {"no period", 16, "0::/a\n", VERSION_2, {{"/cg/a/cpu.max", "1000 0\n"}}},
    {"an ancestor's is tighter",
     3,
     "0::/a/b:c/d\n",
     VERSION_2,
     {{"/cg/a/b:c/d/cpu.max", "800000 100000\n"},
      {"/cg/a/b:c/cpu.max", "max 100000\n"},
      {"/cg/a/cpu.max", "300000 100000\n"}}},
    {"a space in the mount",
     4,
     "0::/a\n",
     MOUNT("/", "/c\\040g", "cgroup2", "rw"),
     {{"/c g/a/cpu.max", "400000 100000\n"}}},
    {"version 1 beside 2",
     6,
     "3:cpuset:/b\n2:cpu,cpuacct:/a\n0::/b\n",
     VERSION_2 MOUNT("/", "/set", "cgroup", "rw,cpuset")
         MOUNT("/", "/cpu", "cgroup", "rw,cpu,cpuacct"),
     {{"/cpu/a/cpu.cfs_quota_us", "600000\n"},
      {"/cpu/a/cpu.cfs_period_us", "100000\n"},
      {"/cpu/b/cpu.cfs_quota_us", "300000\n"},
      {"/cpu/b/cpu.cfs_period_us", "100000\n"}}},
    {"version 1, mounted from the container down",
     7,
     "2:cpu:/docker/id/job\n",
     MOUNT("/docker/id", "/cpu", "cgroup", "rw,cpu"),
     {{"/cpu/job/cpu.cfs_quota_us", "700000\n"},
      {"/cpu/job/cpu.cfs_period_us", "100000\n"},
      {"/cpu/cpu.cfs_quota_us", "-1\n"},
      {"/cpu/cpu.cfs_period_us", "100000\n"}}},
    {"broken lines", 16, "\nx\n0:\n0::\n", "\n - cgroup2 \n1 2 3 - cgroup2 x\n", {{0}}},
};

TEST(quota, the_default_pool_follows_the_tightest_one) {
    for (size_t i = 0; i < COUNT(containers); i++) {
        test_case("%s", containers[i].name);
        container = &containers[i];
        tick_service *service = SERVICE(.workers = 0);
        container = NULL;
        CHECK_EQ(proc_threads("tick-worker", NULL), containers[i].workers);
        service_close(service);
        AWAIT(proc_threads("tick-", NULL) == 0);
    }
}

TEST(quota, the_default_pool_follows_the_processors_that_the_thread_may_use) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK_OK(sched_setaffinity(0, sizeof one, &one));
    tick_service *service = SERVICE(.driver = TICK_DRIVER_TIMERFD);
    CHECK_EQ(proc_threads("tick-worker", NULL), 2);
    service_close(service);
}
