/* Parking, on mutexes and condition variables.
 *
 * A word's address picks one of a fixed number of buckets. A thread that parks joins that bucket's
 * list, and waits on a condition variable of its own, so a wake disturbs no other thread. No wake
 * is lost, because both sides take the bucket's lock:
 *
 *   parking thread             waking thread
 *   lock the bucket            change the word
 *   load the word              lock the bucket        Either the load sees the change,
 *   join the list, and wait    search the list        or the search finds the parked thread. */
#include "platform/park.h"

#include "platform/cancel.h"
#include "platform/portable/condition.h"
#include "platform/random.h"
#include "platform/ring.h"

enum { PARK_BUCKET_BITS = 8, PARK_BUCKETS = 1 << PARK_BUCKET_BITS };

/* It lives on the parked thread's stack. Its bucket's lock guards it. */
struct parked_thread {
    struct ring link; /* The waker takes this out of the bucket's list. */
    const _Atomic uint32_t *word;
    pthread_cond_t woken;
};

struct park_bucket {
    alignas(CACHE_LINE) pthread_mutex_t lock;
    struct ring threads; /* Guarded by `lock`. The longest parked comes first. Zeroed until used. */
};

/* The range of indices is an extension of gcc and clang. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
static struct park_bucket park_buckets[PARK_BUCKETS] = {
    [0 ... PARK_BUCKETS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};
#pragma GCC diagnostic pop

/* The child of a fork has none of the threads that were parked or held a bucket's lock. */
static void park_buckets_reset(void) {
    for (size_t i = 0; i < PARK_BUCKETS; i++) {
        park_buckets[i] = (struct park_bucket){.lock = PTHREAD_MUTEX_INITIALIZER};
    }
}

/* This runs when the library is loaded, so in a child the buckets are reset before the fork
 * handlers that the host registers later can use them. */
__attribute__((constructor(101))) static void park_buckets_watch_forks(void) {
    pthread_atfork(NULL, NULL, park_buckets_reset);
}

static struct park_bucket *park_bucket_lock(const _Atomic uint32_t *word) {
    const uint64_t hash = (uintptr_t)word * GOLDEN_RATIO;
    struct park_bucket *bucket = &park_buckets[hash >> (WORD_BITS - PARK_BUCKET_BITS)];
    pthread_mutex_lock(&bucket->lock);
    if (bucket->threads.next == NULL) {
        ring_init(&bucket->threads);
    }
    return bucket;
}

/* Returns true if the word had changed or a waker came, and false if the wait ended otherwise. */
static bool park_block(struct parked_thread *own, uint32_t expected, int64_t limit) {
    struct park_bucket *bucket = park_bucket_lock(own->word);
    ring_init(&own->link);
    if (atomic_load_explicit(own->word, memory_order_relaxed) == expected) {
        ring_append(&bucket->threads, &own->link);
        if (limit == TIME_NEVER) {
            pthread_cond_wait(&own->woken, &bucket->lock);
        } else {
            condition_wait_until(&own->woken, &bucket->lock, limit);
        }
    }
    const bool is_woken = ring_is_empty(&own->link);
    ring_remove(&own->link);
    pthread_mutex_unlock(&bucket->lock);
    return is_woken;
}

/* Waiting on a condition variable is a cancellation point, which parking must not be. A thread that
 * cannot have a condition variable yields instead, and its caller comes back. */
bool park_wait(_Atomic uint32_t *word, uint32_t expected, int64_t limit) {
    if (delay_until(CLOCK_KIND_MONOTONIC, limit) == 0) {
        return false;
    }
    struct parked_thread own = {.word = word};
    if (!condition_init(&own.woken)) {
        park_yield();
        return true;
    }
    const int cancel_state = cancel_disable();
    const bool is_woken = park_block(&own, expected, limit);
    cancel_restore(cancel_state);
    pthread_cond_destroy(&own.woken);
    return is_woken || delay_until(CLOCK_KIND_MONOTONIC, limit) > 0;
}

/* Signals under the lock, since a parked thread destroys its condition variable once it is out. */
static void park_wake(const _Atomic uint32_t *word, size_t most) {
    struct park_bucket *bucket = park_bucket_lock(word);
    for (struct ring *link = bucket->threads.next; link != &bucket->threads && most > 0;) {
        struct parked_thread *parked = CONTAINER_OF(link, struct parked_thread, link);
        link = link->next;
        if (parked->word == word) {
            ring_remove(&parked->link);
            pthread_cond_signal(&parked->woken);
            most--;
        }
    }
    pthread_mutex_unlock(&bucket->lock);
}

void park_wake_one(_Atomic uint32_t *word) {
    park_wake(word, 1);
}

void park_wake_all(_Atomic uint32_t *word) {
    park_wake(word, SIZE_MAX);
}
