/* The growing pool.
 *
 * While a job is queued, one thread is on its way to the queue: an idle one, or else a new one. The
 * thread that takes a job calls the next before it runs its own. So no job waits for one that
 * blocks, and yet a burst of short jobs is run by a few threads.
 *
 * The helper thread starts threads, so none inherits what a notification did to its own. It also
 * retires them, so an idle thread's wait needs no timer in the kernel. */
#include "posix/pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <tickpool.h>
#include <time.h>

#include "posix/wakeup.h"

#define IDLE_TIME TICK_S(2)
#define START_RETRY TICK_MS(10)

enum { MAX_THREADS = 1024 };

struct entry {
    void (*run)(void *job);
    void *job;
    STAILQ_ENTRY(entry) link;
};

struct worker {
    sem_t call;
    int64_t retire_at; /* Guarded by the pool's lock, as is the next. */
    TAILQ_ENTRY(worker) link;
};

#define POOL_EMPTY                                                                                 \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .queue = STAILQ_HEAD_INITIALIZER(pool.queue),           \
        .idle = TAILQ_HEAD_INITIALIZER(pool.idle)                                                  \
    }

static struct pool {
    pthread_mutex_t lock; /* Guards the rest. */
    STAILQ_HEAD(, entry) queue;
    TAILQ_HEAD(workers, worker) idle; /* The latest comes first, so that the others can retire. */
    struct worker *called;            /* It has left `idle`, and has yet to look at the queue. */
    bool is_starting;                 /* A new thread has yet to look at the queue. */
    uint32_t threads;
} pool = POOL_EMPTY;

static _Thread_local bool has_forked;

static bool is_unattended_locked(void) {
    return !STAILQ_EMPTY(&pool.queue) && pool.called == NULL;
}

static bool needs_thread_locked(void) {
    return is_unattended_locked() && TAILQ_EMPTY(&pool.idle) && !pool.is_starting &&
           pool.threads < MAX_THREADS;
}

/* Unlocks the pool, and sends for a thread if the queue needs one. */
static void pool_unlock_and_call(void) {
    const bool needs_thread = needs_thread_locked();
    struct worker *worker = is_unattended_locked() ? TAILQ_FIRST(&pool.idle) : NULL;
    if (worker != NULL) {
        TAILQ_REMOVE(&pool.idle, worker, link);
        pool.called = worker;
    }
    pthread_mutex_unlock(&pool.lock);
    if (worker != NULL) {
        sem_post(&worker->call);
    } else if (needs_thread) {
        wakeup_send();
    }
}

static int64_t monotonic_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return TICK_S(now.tv_sec) + now.tv_nsec;
}

/* Waits with the lock released. Returns true if the thread was called, and false if retired. */
static bool worker_idle_locked(struct worker *worker) {
    worker->retire_at = monotonic_now() + IDLE_TIME;
    TAILQ_INSERT_HEAD(&pool.idle, worker, link);
    pthread_mutex_unlock(&pool.lock);
    while (sem_wait(&worker->call) != 0) {
    }
    pthread_mutex_lock(&pool.lock);
    const bool was_called = pool.called == worker;
    if (was_called) {
        pool.called = NULL;
    }
    return was_called;
}

/* A job has ended its thread, with pthread_exit or by being cancelled. */
static void worker_lost(void *unused) {
    (void)unused;
    if (!has_forked) {
        pthread_mutex_lock(&pool.lock);
        pool.threads--;
        pool_unlock_and_call();
    }
}

static void entry_run(struct entry *entry) {
    const struct entry taken = *entry;
    free(entry);
    pthread_cleanup_push(worker_lost, NULL);
    taken.run(taken.job);
    pthread_cleanup_pop(false);
}

static void *worker_main(void *unused) {
    struct worker worker;
    sem_init(&worker.call, 0, 0);
    pthread_detach(pthread_self());
    pthread_setname_np(pthread_self(), "posix-notify");
    pthread_mutex_lock(&pool.lock);
    pool.is_starting = false;
    do {
        for (struct entry *entry; (entry = STAILQ_FIRST(&pool.queue)) != NULL;) {
            STAILQ_REMOVE_HEAD(&pool.queue, link);
            pool_unlock_and_call();
            entry_run(entry);
            if (has_forked) {
                return unused;
            }
            pthread_mutex_lock(&pool.lock);
        }
    } while (worker_idle_locked(&worker));
    pthread_mutex_unlock(&pool.lock);
    sem_destroy(&worker.call);
    return unused;
}

void pool_submit(void *unused, void (*run)(void *job), void *job) {
    (void)unused;
    struct entry *entry = malloc(sizeof *entry);
    if (entry == NULL) {
        run(job); /* That may delay other timers, but it loses nothing. */
        return;
    }
    *entry = (struct entry){.run = run, .job = job};
    pthread_mutex_lock(&pool.lock);
    STAILQ_INSERT_TAIL(&pool.queue, entry, link);
    pool_unlock_and_call();
}

/* Returns false if the system refused a thread. */
static bool pool_grow(void) {
    pthread_mutex_lock(&pool.lock);
    const bool needs_thread = needs_thread_locked();
    if (needs_thread) {
        pool.is_starting = true;
        pool.threads++;
    }
    pthread_mutex_unlock(&pool.lock);
    pthread_t thread;
    if (!needs_thread || pthread_create(&thread, NULL, worker_main, NULL) == 0) {
        return true;
    }
    pthread_mutex_lock(&pool.lock);
    pool.is_starting = false;
    pool.threads--;
    pthread_mutex_unlock(&pool.lock);
    return false;
}

/* Retires idle threads but the last, and returns how long it is until another could retire. */
static int64_t pool_shrink(void) {
    int64_t delay = TICK_NEVER;
    pthread_mutex_lock(&pool.lock);
    while (pool.threads > 1 && delay == TICK_NEVER) {
        struct worker *oldest = TAILQ_LAST(&pool.idle, workers);
        const int64_t left = oldest != NULL ? oldest->retire_at - monotonic_now() : IDLE_TIME;
        if (left > 0) {
            delay = left;
        } else {
            TAILQ_REMOVE(&pool.idle, oldest, link);
            pool.threads--;
            sem_post(&oldest->call);
        }
    }
    pthread_mutex_unlock(&pool.lock);
    return delay;
}

int64_t pool_resize(void) {
    return pool_grow() ? pool_shrink() : START_RETRY;
}

/* Another thread of the parent may have been changing the queue, so its entries are abandoned. */
void pool_after_fork(void) {
    pool = (struct pool)POOL_EMPTY;
    has_forked = true;
}

bool pool_has_forked(void) {
    return has_forked;
}
