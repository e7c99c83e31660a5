/* Reading and restoring how the calling thread is scheduled. The code is in platform/linux and in
 * platform/portable, since Linux gives a thread more settings than POSIX does. */
#ifndef PLATFORM_UNIX_SCHEDULING_H
#define PLATFORM_UNIX_SCHEDULING_H

#include "platform/thread.h"

/* A setting that the platform does not know reads as 0. */
struct scheduling scheduling_read(void);

/* Gives the calling thread as many of these settings as the system allows it. */
void scheduling_restore(const struct scheduling *wanted);

#endif
