/* The runner connects the core to its executor, which knows nothing of timers. */
#ifndef TIMER_DISPATCH_RUNNER_H
#define TIMER_DISPATCH_RUNNER_H

#include "timer/core/core.h"

/* Starts the executor, if `config` asks for one. Returns 0 or a negative errno. */
int runner_open(struct core *core, const tick_config *config);

#endif
