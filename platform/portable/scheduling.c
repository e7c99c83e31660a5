/* A thread's scheduling, as far as POSIX knows it: a policy and a priority. */
#include "platform/unix/scheduling.h"

#include <pthread.h>
#include <sched.h>

struct scheduling scheduling_read(void) {
    int policy = SCHED_OTHER;
    struct sched_param parameters = {0};
    pthread_getschedparam(pthread_self(), &policy, &parameters);
    return (struct scheduling){.policy = policy, .priority = parameters.sched_priority};
}

void scheduling_restore(const struct scheduling *wanted) {
    const struct scheduling own = scheduling_read();
    if (own.policy != wanted->policy || own.priority != wanted->priority) {
        const struct sched_param parameters = {.sched_priority = wanted->priority};
        pthread_setschedparam(pthread_self(), wanted->policy, &parameters);
    }
}
