/* For Windows and the portable platform, which cannot tell whether the cycle counter is steady. */
#include "platform/cycles.h"

bool cycles_are_steady(void) {
    return false;
}
