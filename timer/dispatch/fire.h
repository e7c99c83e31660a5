/* Firing takes a due entry through its claim and its callback to the end of the run. */
#ifndef TIMER_DISPATCH_FIRE_H
#define TIMER_DISPATCH_FIRE_H

#include "timer/core/core.h"

/* Takes entries one by one through `items`, fires those that still match their slots, and returns
 * how many fired. All the entries come from one queue and belong to `lane`. Any thread that holds
 * no lock may call this function. If a callback ends the thread, its timer is finished as usual,
 * and another call can go on with the remaining items. */
uint32_t fire_turn(struct core *core, const struct entry *entries, struct items *items,
                   uint64_t lane);

#endif
