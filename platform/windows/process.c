/* The process's processors and randomness, on Windows. Its hooks are in thread_exit.c. */
#define _CRT_RAND_S /* NOLINT: the C runtime's name, which asks it for rand_s. */
#include "platform/process.h"

#include <stdlib.h>

#include "platform/clock.h"
#include "platform/windows/win32.h"

/* A new thread takes the process's affinity, not its creator's. A process that spans several groups
 * of processors has no mask. */
int process_cpu_count(void) {
    DWORD_PTR usable = 0;
    DWORD_PTR present = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &usable, &present);
    return usable != 0 ? __builtin_popcountll(usable)
                       : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

uint64_t process_entropy(void) {
    unsigned high = 0;
    unsigned low = 0;
    rand_s(&high);
    rand_s(&low);
    return ((uint64_t)high << 32 | low) ^ (uint64_t)clock_monotonic(NULL);
}
