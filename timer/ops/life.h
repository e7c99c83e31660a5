/* Putting the core together, and taking it apart. */
#ifndef TIMER_OPS_LIFE_H
#define TIMER_OPS_LIFE_H

#include "timer/core/core.h"

/* `core` is zeroed but for its `service`, `memory`, `driver` and `wake_at`. `config` has its
 * defaults filled in. Returns 0 or a negative errno; either way the next two are due. */
int core_open(struct core *core, const tick_config *config);

/* For a core that has stopped: blocks until nothing can wake its driver any more. */
void core_quiesce(struct core *core);

/* Once the driver has ended. */
void core_close(struct core *core);

#endif
