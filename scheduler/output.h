/* Standard output, which takes whole lines. One thread writes; any may call the rest.
 * The first failure is reported, and after it nothing more is written. */
#ifndef SCHEDULER_OUTPUT_H
#define SCHEDULER_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_BATCH = 64 * 1024 };

/* Call it before anything opens a file. Returns false if standard output is closed. */
bool output_open(void);

/* Waits up to `timeout_ms` until a batch can be written without blocking. */
bool output_wait(int timeout_ms);

/* The bytes in a batch of lines: what one write keeps in one piece. At most MAX_BATCH. */
size_t output_batch_size(void);

/* Starts a line that takes several writes. Returns false if it must take one instead, because
 * another instance appends to the same file. */
bool output_begin_pieces(void);

/* Returns false if another process has written into the middle of that line. */
bool output_end_pieces(void);

/* Returns how many of the bytes the kernel has: all, unless the output has failed. */
size_t output_write(const char *text, size_t size);

/* Returns true if the lines written so far may be checkpointed: a file has them on disk, and a pipe
 * still has its reader. */
bool output_sync(void);

bool output_has_failed(void);

/* The bytes written so far. */
uint64_t output_progress(void);

#endif
