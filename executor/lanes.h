/* The table of busy lanes. A lane has a line of jobs for each priority, and the table holds the
 * first job of each line. The table needs no memory but the jobs' own. Its owner serialises
 * calls. */
#ifndef EXECUTOR_LANES_H
#define EXECUTOR_LANES_H

#include "executor/job.h"
#include "platform/tuning.h"

/* A zeroed table is empty. */
struct lanes {
    size_t lines[PRIORITIES]; /* The number of lines of each priority in the table. */
    struct job *roots[1 << LANE_ROOT_BITS];
};

/* Puts the job at the end of its line. Returns true if the job is the first in that line. */
bool lanes_join(struct lanes *lanes, struct job *job);

/* Removes the first job of a line, and returns the job that is first now, or null. */
struct job *lanes_leave(struct lanes *lanes, struct job *first);

/* Makes `job`, which is in no line, the first of a line in place of `first`. */
void lanes_replace(struct lanes *lanes, struct job *first, struct job *job);

/* Returns the rival of `job`, which is the first job of the other priority in the same lane, if
 * that rival is in `state`. Otherwise returns null. */
struct job *lanes_find_rival(const struct lanes *lanes, const struct job *job,
                             enum job_state state);

#endif
