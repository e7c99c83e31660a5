/* The process's processors and randomness, on Linux. */
#include "platform/process.h"

#include <sched.h>
#include <sys/random.h>

#include "platform/clock.h"
#include "platform/linux/cgroup.h"

/* Reading the affinity fails only if the machine has more processors than a cpu_set_t holds. */
int process_cpu_count(void) {
    cpu_set_t usable;
    const int count =
        sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : CPU_SETSIZE;
    const int limit = cgroup_cpu_limit();
    return count < limit ? count : limit;
}

/* If the kernel has no random bytes yet, or a sandbox refuses the call, the clock stands in. */
uint64_t process_entropy(void) {
    uint64_t entropy = (uint64_t)clock_monotonic(NULL);
    (void)!getrandom(&entropy, sizeof entropy, GRND_NONBLOCK);
    return entropy;
}
