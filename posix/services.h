/* The tickpool services and the helper thread, which start with the first timer that needs them
 * and last as long as the process. */
#ifndef POSIX_SERVICES_H
#define POSIX_SERVICES_H

#include <tickpool.h>
#include <time.h>

/* Installs the fork handlers, and starts no thread. Call it once. Returns 0 or a negative errno. */
int services_prepare(void);

/* Stores the service for timers on `clock`. Returns 0 or a negative errno. */
int services_provide(clockid_t clock, tick_service **service);

#endif
