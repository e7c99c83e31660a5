/* Puts the core together, and takes it apart. */
#ifndef TIMER_OPS_LIFE_H
#define TIMER_OPS_LIFE_H

#include "timer/core/core.h"

/* The caller has zeroed `core`, and then set its `service`, `memory`, `driver` and `wake_at`.
 * `config` has its defaults filled in. Returns 0 or a negative errno; either way the caller must
 * call core_quiesce and core_close later. */
int core_open(struct core *core, const tick_config *config);

/* Blocks until nothing can wake the core's driver any more. The core must have stopped, or have
 * failed to open. */
void core_quiesce(struct core *core);

/* Frees what the core holds. The driver must have been closed. */
void core_close(struct core *core);

#endif
