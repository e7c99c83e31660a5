/* Firing: from a hint that is due to a callback that has returned. */
#ifndef TIMER_FIRE_H
#define TIMER_FIRE_H

#include <tickpool.h>

#include "executor/job.h"
#include "timer/hint.h"

/* Fires the hints that the turn takes, those that still match their slots, and returns how many
 * did. Any thread may call, holding no lock. If a callback ends the thread, its timer is finished
 * as usual, and another call can go on with the turn. */
uint32_t fire_turn(tick_service *service, const struct hint *hints, struct turn *turn);

#endif
