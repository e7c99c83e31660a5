/* The usual home-made pool: a ring of jobs behind one mutex, and a condition variable that is
 * signalled only for a worker that sleeps and has not been signalled yet. */
#include "bench/harness/crew.h"
#include "bench/post/pool.h"

enum { CAPACITY = 1 << 18 }; /* More than any workload's backlog. */

struct job {
    void (*run)(void *arg);
    void *arg;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

/* Guarded by lock. */
static struct job jobs[CAPACITY];
static size_t head, tail;
static int sleepers;

static void *run_jobs(void *unused) {
    for (;;) {
        pthread_mutex_lock(&lock);
        while (head == tail) {
            sleepers++;
            pthread_cond_wait(&work, &lock);
        }
        const struct job job = jobs[head++ % CAPACITY];
        pthread_mutex_unlock(&lock);
        job.run(job.arg);
    }
    return unused;
}

void pool_start(int workers) {
    for (int i = 0; i < workers; i++) {
        thread_launch(run_jobs);
    }
}

void pool_post(void *arg) {
    pthread_mutex_lock(&lock);
    must(tail - head < CAPACITY, "finding room for a job");
    jobs[tail++ % CAPACITY] = (struct job){job_run, arg};
    const bool wake = sleepers > 0;
    sleepers -= wake;
    pthread_mutex_unlock(&lock);
    if (wake) {
        pthread_cond_signal(&work);
    }
}
