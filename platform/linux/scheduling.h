/* Reading and restoring how the calling thread is scheduled. */
#ifndef PLATFORM_LINUX_SCHEDULING_H
#define PLATFORM_LINUX_SCHEDULING_H

#include "platform/thread.h"

struct scheduling scheduling_read(void);

/* Restores as much as the system allows. */
void scheduling_restore(const struct scheduling *wanted);

#endif
