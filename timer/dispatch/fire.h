/* Firing: from an entry that is due to a callback that has returned. */
#ifndef TIMER_DISPATCH_FIRE_H
#define TIMER_DISPATCH_FIRE_H

#include "timer/core/core.h"

/* Takes entries through `items`, fires those that still match their slots, and returns how many
 * did. They are all from one queue, and in `lane`. Any thread may call, holding no lock. If a
 * callback ends the thread, its timer is finished as usual, and another call can go on. */
uint32_t fire_turn(struct core *core, const struct entry *entries, struct items *items,
                   uint64_t lane);

#endif
