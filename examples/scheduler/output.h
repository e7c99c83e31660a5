/* Standard output: one whole JSON line per firing. One thread writes; any may call the rest.
 * The first failure is reported, and after it nothing more is written. */
#ifndef SCHEDULER_OUTPUT_H
#define SCHEDULER_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>

/* Call it before anything opens a file. Returns false if standard output is closed. */
bool output_open(void);

/* Waits up to `timeout_ms` until a line can be started without blocking. */
bool output_wait(int timeout_ms);

/* `id` and `payload` are JSON values. Returns true once the kernel has the whole line. */
bool output_write(const char *id, int64_t due_ms, int64_t fired_ms, const char *payload);

/* Returns true if the lines written so far may be checkpointed: a file has them on disk, and a pipe
 * still has its reader. */
bool output_sync(void);

bool output_has_failed(void);

/* The bytes written so far. */
uint64_t output_progress(void);

#endif
