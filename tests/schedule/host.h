/* The program around the service: its event loop, its alarm and its thread pool. */
#ifndef TESTS_SCHEDULE_HOST_H
#define TESTS_SCHEDULE_HOST_H

#include "tests/schedule/script.h"

/* Creates the script's service, and starts what drives it. Null if creation failed. */
tick_service *host_open(const struct script *script);

/* How many callbacks can run at once. */
int host_capacity(void);

bool host_on_urgent_thread(void);

/* Whether the calling thread, and the job that the host gave it, are for such a callback. */
bool host_may_run(uint64_t lane, bool is_urgent);

/* Numbers the calls of tick_poll from 1. 0 unless the calling thread is inside one. */
int host_current_poll(void);

/* A poll by a thread that is not the loop's, or inside a callback. */
void host_poll_beside_loop(bool is_inside_callback);

/* For a thread that is done with the service. It may stay for a while, since its exit would order
 * its calls before a destroy. */
void host_linger(void);

/* Blocks until everything that is ever due has fired. */
void host_await_rest(void);

/* The loop starts no further poll. */
void host_end_loop(void);

/* Ends the loop, and waits for it. */
void host_join_loop(void);

/* For after the service is destroyed. */
void host_close(void);

#endif
