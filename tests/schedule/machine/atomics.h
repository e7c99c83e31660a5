/* The library's memory accesses, as the compiler reports them under -fsanitize=thread. */
#ifndef TESTS_SCHEDULE_MACHINE_ATOMICS_H
#define TESTS_SCHEDULE_MACHINE_ATOMICS_H

#include <stdint.h>

/* Forgets what every atomic has published. */
void atomics_reset(void);

/* Lets the other threads see all of the calling thread's stores. */
void atomics_flush(void);

/* A step after which all of them are seen. */
void system_call(uintptr_t place);

#endif
