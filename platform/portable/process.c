/* The process's processors and randomness, from what every POSIX system has. */
#include "platform/process.h"

#include <stdatomic.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/random.h"

/* POSIX knows neither affinity nor quotas, so every processor that is online counts. */
int process_cpu_count(void) {
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (int)online : 1;
}

/* The process id tells apart the children of one parent, the clocks and the address tell apart
 * machines and runs, and the count tells apart calls within one tick of the clocks. */
uint64_t process_entropy(void) {
    static _Atomic uint32_t calls;
    const uint64_t sources[] = {(uint64_t)getpid(), (uint64_t)clock_wall(NULL),
                                (uint64_t)clock_monotonic(NULL), (uintptr_t)&calls,
                                atomic_fetch_add_explicit(&calls, 1, memory_order_relaxed)};
    uint64_t entropy = 0;
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        entropy = random_mix(entropy ^ sources[i]);
    }
    return entropy;
}
