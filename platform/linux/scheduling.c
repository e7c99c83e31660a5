/* A thread's scheduling on Linux: its policy, priority, nice value and affinity. There each of the
 * calls below acts on one thread, although POSIX describes them as acting on the process. */
#include "platform/unix/scheduling.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>

struct scheduling scheduling_read(void) {
    struct sched_param parameters = {0};
    sched_getparam(0, &parameters);
    struct scheduling own = {
        sched_getscheduler(0), parameters.sched_priority, getpriority(PRIO_PROCESS, 0), {0}};
    cpu_set_t cpus = {0};
    _Static_assert(sizeof cpus == sizeof own.cpus, "a set of processors fits");
    sched_getaffinity(0, sizeof cpus, &cpus);
    memcpy(own.cpus, &cpus, sizeof cpus);
    return own;
}

/* Only what differs is set, since a seccomp filter may forbid the calls that set. */
void scheduling_restore(const struct scheduling *wanted) {
    const struct scheduling own = scheduling_read();
    if (own.nice != wanted->nice) {
        setpriority(PRIO_PROCESS, 0, wanted->nice);
    }
    if (own.policy != wanted->policy || own.priority != wanted->priority) {
        const struct sched_param parameters = {.sched_priority = wanted->priority};
        sched_setscheduler(0, wanted->policy, &parameters);
    }
    if (memcmp(own.cpus, wanted->cpus, sizeof own.cpus) != 0) {
        cpu_set_t cpus;
        memcpy(&cpus, wanted->cpus, sizeof cpus);
        sched_setaffinity(0, sizeof cpus, &cpus);
    }
}
