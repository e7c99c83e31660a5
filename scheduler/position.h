/* How far the firing has got: the positions that the store does not have yet.
 *
 * Usually there is one. A task that arrives behind it starts another, with a later snapshot. */
#ifndef SCHEDULER_POSITION_H
#define SCHEDULER_POSITION_H

#include <stddef.h>
#include <tickpool.h>

#include "scheduler/key.h"

/* Says that every task in `slots` that `snapshot` sees has fired, up to and including `key`. */
struct position {
    uint64_t slots;
    struct key key;
    const char *snapshot;
};

struct positions;

struct positions *positions_create(void);
void positions_destroy(struct positions *positions);

/* ---- For the output lane ---- */

/* When the oldest firing that is not saved began, or TICK_NEVER. */
tick_ns positions_unsaved_since(struct positions *positions);

/* Announces a write that will reach `goal`, which is copied. */
void positions_begin(struct positions *positions, struct position goal, tick_ns now);

/* Ends it. `reached` is the key of the last whole line, or null if there was none. */
void positions_end(struct positions *positions, const struct key *reached);

/* ---- For the store lane ---- */

/* Keeps later writes from moving the positions so far, and returns how many there are. */
size_t positions_seal(struct positions *positions);

/* The oldest sealed one. Its snapshot is valid until it is popped. */
struct position positions_oldest(struct positions *positions);
void positions_pop(struct positions *positions);

/* Forgets all, the goal of a write in progress too. Their tasks will fire again. */
void positions_forget(struct positions *positions);

/* Whether one of them, or a write in progress, goes past `key`. */
bool positions_pass(struct positions *positions, struct key key);

#endif
