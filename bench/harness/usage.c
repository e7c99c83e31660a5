/* Reads CPU time and context switches, and counts system calls at the kernel's tracepoint. */
#include "bench/harness/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/harness/basics.h"

#define TRACEFS "/sys/kernel/tracing"
enum { THREADS_MAX = 256, DECIMAL = 10, ID_BYTES = 32 };

static int counters[THREADS_MAX];
static size_t counter_count;

static int64_t cpu_time(clockid_t clock) {
    struct timespec used;
    must(clock_gettime(clock, &used) == 0, "clock_gettime");
    return used.tv_sec * SECOND + used.tv_nsec;
}

static int64_t switches(int whose) {
    struct rusage used;
    must(getrusage(whose, &used) == 0, "getrusage");
    return used.ru_nvcsw + used.ru_nivcsw;
}

struct usage usage_now(void) {
    struct usage used = {
        .cpu = cpu_time(CLOCK_PROCESS_CPUTIME_ID) - cpu_time(CLOCK_THREAD_CPUTIME_ID),
        .switches = switches(RUSAGE_SELF) - switches(RUSAGE_THREAD),
    };
    for (size_t i = 0; i < counter_count; i++) {
        int64_t calls;
        must(read(counters[i], &calls, sizeof calls) == sizeof calls, "reading a counter");
        used.calls += calls;
    }
    return used;
}

struct usage usage_since(struct usage before) {
    const struct usage now = usage_now();
    return (struct usage){now.cpu - before.cpu, now.switches - before.switches,
                          now.calls - before.calls};
}

static bool count_thread(pid_t thread) {
    char id[ID_BYTES] = "";
    const int file = open(TRACEFS "/events/raw_syscalls/sys_enter/id", O_RDONLY);
    if (file < 0) {
        return false;
    }
    must(read(file, id, sizeof id - 1) > 0, "reading the tracepoint's id");
    close(file);
    struct perf_event_attr event = {.type = PERF_TYPE_TRACEPOINT,
                                    .size = sizeof event,
                                    .config = strtoull(id, NULL, DECIMAL),
                                    .inherit = true};
    const int counter = (int)syscall(SYS_perf_event_open, &event, thread, -1, -1, 0);
    if (counter >= 0) {
        must(counter_count < THREADS_MAX, "finding room for a counter");
        counters[counter_count++] = counter;
    }
    return counter >= 0;
}

bool calls_begin(void) {
    DIR *threads = opendir("/proc/self/task");
    must(threads != NULL, "listing the threads");
    bool counting = true;
    for (const struct dirent *entry; counting && (entry = readdir(threads));) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, DECIMAL);
        counting = thread == 0 || thread == gettid() || count_thread(thread);
    }
    if (!counting) {
        warn("system calls are not counted, which takes root, and tracefs mounted on " TRACEFS);
        calls_end();
    }
    closedir(threads);
    return counting;
}

void calls_end(void) {
    while (counter_count > 0) {
        close(counters[--counter_count]);
    }
}
