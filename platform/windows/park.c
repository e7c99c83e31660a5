/* Parking, on WaitOnAddress. */
#include "platform/park.h"

#include "platform/clock.h"
#include "platform/compiler.h"
#include "platform/windows/win32.h"

enum {
    SPIN_ROUNDS = 64,
    YIELD_ROUNDS = 256 /* Many, since the shortest sleep can last a system tick of 15.6 ms. */
};

static DWORD milliseconds_until(int64_t limit) {
    if (limit == TIME_NEVER) {
        return INFINITE;
    }
    const uint64_t left = (time_between(clock_monotonic(NULL), limit) + TIME_MS - 1) / TIME_MS;
    return left < INFINITE ? (DWORD)left : INFINITE - 1;
}

/* WaitOnAddress counts system ticks and can time out early, so only the clock can say that the
 * limit has passed. */
bool park_wait(_Atomic uint32_t *word, uint32_t expected, int64_t limit) {
    return WaitOnAddress((void *)word, &expected, sizeof expected, milliseconds_until(limit)) ||
           clock_monotonic(NULL) < limit;
}

void park_wake_one(_Atomic uint32_t *word) {
    WakeByAddressSingle((void *)word);
}

void park_wake_all(_Atomic uint32_t *word) {
    WakeByAddressAll((void *)word);
}

void park_backoff(uint32_t round) {
    if (round < SPIN_ROUNDS) {
        cpu_relax();
    } else if (round < SPIN_ROUNDS + YIELD_ROUNDS) {
        park_yield();
    } else {
        Sleep(1);
    }
}

void park_yield(void) {
    SwitchToThread();
}
