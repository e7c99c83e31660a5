/* Plants a fault, named by the variant, in the heap baseline: the linker routes these calls here.
 */
#include <string.h>

#include "bench/harness/basics.h"
#include "bench/peers/peer.h"

enum { VICTIM = 100 }; /* Which firing is dropped or repeated. */

/* The names that the linker's --wrap gives to a function and to its replacement. */
#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name), faulty_##name __asm__("__wrap_" #name)

WRAP(peer_start);
WRAP(peer_at);
WRAP(timer_fired);

static int victim_firings = 1;
static int64_t head_start;

void faulty_peer_start(const char *variant) {
    victim_firings += (strcmp(variant, "repeats") == 0) - (strcmp(variant, "drops") == 0);
    head_start = strcmp(variant, "hurries") == 0 ? SECOND : 0;
    real_peer_start(variant);
}

void faulty_peer_at(struct peer_timer *timer, int64_t deadline, void *arg) {
    real_peer_at(timer, deadline - head_start, arg);
}

void faulty_timer_fired(void *arg) {
    static int64_t so_far;
    for (int firings = ++so_far == VICTIM ? victim_firings : 1; firings > 0; firings--) {
        real_timer_fired(arg);
    }
}
