/* Whether the cycle counter is steady, on Linux. The kernel chooses the counter as the source of
 * its own clocks only after it has checked that. */
#include "platform/cycles.h"

#include <stdio.h>
#include <string.h>

bool cycles_are_steady(void) {
    static const char counter[] = "tsc\n";
    char source[sizeof counter] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    if (file == NULL) {
        return false;
    }
    const bool steady = fgets(source, sizeof source, file) != NULL && strcmp(source, counter) == 0;
    fclose(file);
    return steady;
}
