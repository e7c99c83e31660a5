/* Plants a fault, named by the variant, in the heap baseline: the linker routes these calls here.
 */
#include <string.h>
#include <unistd.h>

#include "bench/harness/basics.h"
#include "bench/peers/peer.h"

enum { VICTIM = 100 }; /* Which firing is dropped or repeated. */

/* The variants "spins" and "calls" use this in each firing, and ARMING_FACTOR times that in each
 * arming. */
#define SPENT_CPU (500 * US)
enum { SPENT_CALLS = 20, ARMING_FACTOR = 4 };

/* The names that the linker's --wrap gives to a function and to its replacement. */
#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name), faulty_##name __asm__("__wrap_" #name)

WRAP(peer_start);
WRAP(peer_at);
WRAP(timer_fired);

static int victim_firings = 1;
static int64_t head_start;
static bool spends_cpu, spends_calls;

static int64_t own_cpu_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

/* Reading the CPU time is a system call too, so a variant spends only one of the two. */
static void spend(int factor) {
    for (int i = 0; spends_calls && i < factor * SPENT_CALLS; i++) {
        (void)getppid();
    }
    if (spends_cpu) {
        for (const int64_t end = own_cpu_time() + factor * SPENT_CPU; own_cpu_time() < end;) {
        }
    }
}

void faulty_peer_start(const char *variant) {
    victim_firings += (strcmp(variant, "repeats") == 0) - (strcmp(variant, "drops") == 0);
    head_start = strcmp(variant, "hurries") == 0 ? SECOND : 0;
    spends_cpu = strcmp(variant, "spins") == 0;
    spends_calls = strcmp(variant, "calls") == 0;
    real_peer_start(variant);
}

void faulty_peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    spend(ARMING_FACTOR);
    real_peer_at(timer, deadline - head_start, arg);
}

void faulty_timer_fired(void *arg) {
    static int64_t so_far;
    spend(1);
    for (int firings = ++so_far == VICTIM ? victim_firings : 1; firings > 0; firings--) {
        real_timer_fired(arg);
    }
}
