/* Windows does not say whether the counter is steady. */
#include "platform/cycles.h"

bool cycles_are_steady(void) {
    return false;
}
