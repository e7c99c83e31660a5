/* Receipts, timeouts and trials. */
#include "scheduler/unanswered.h"

#include <stdio.h>
#include <sys/queue.h>

#include "scheduler/support.h"

enum { FIRST_PATIENCE_MS = MS_PER_S, MAX_PATIENCE_MS = 64 * MS_PER_S };

struct delivery {
    TAILQ_ENTRY(delivery) link;
    struct task *task;
    int64_t serial;      /* 0 while it is free. */
    uint64_t start, end; /* Of its line in the worker's input. The end is 0 until it is known. */
    int64_t read_ms;     /* 0 until the worker has read the line. */
    int64_t trial;       /* The trial that it was delivered in, or 0. */
};

TAILQ_HEAD(deliveries, delivery);

static struct delivery table[MAX_UNANSWERED];
static size_t table_used, count;
static struct deliveries spare = TAILQ_HEAD_INITIALIZER(spare);
static struct deliveries out = TAILQ_HEAD_INITIALIZER(out); /* In the order of their lines. */
static struct delivery *first_unread;
static uint64_t bytes_read;
static int64_t next_serial; /* Starts at random, so that an earlier run's receipts are stale. */
static size_t overlapping;  /* The deliveries since none was out. */

static struct chain suspects;
static int64_t trial;      /* Numbers them. */
static size_t on_trial;    /* How many of the present group are unanswered; 0 between trials. */
static size_t group_size;  /* Of the next group. */
static int64_t verdict_ms; /* When the present trial ends without its answers. */
static bool has_outlasted; /* Whether a trial of this worker's ended so. */
static int64_t patience_ms = FIRST_PATIENCE_MS;

struct batch unanswered_take(struct window *window, size_t bytes) {
    if (on_trial && steady_ms() < verdict_ms)
        return (struct batch){0};
    has_outlasted |= on_trial > 0;
    on_trial = 0;
    if (!suspects.first)
        return window_take(window, MAX_UNANSWERED - count, bytes, true);

    struct batch batch = {.fired_ms = wall_clock_ms()};
    struct chain changed = {0};
    while (suspects.first && batch.tasks.count < group_size && window_may_fire(window) &&
           suspects.first->key.due_ms <= batch.fired_ms) {
        struct task *task = chain_pop(&suspects);
        chain_push(task->is_void ? &changed : &batch.tasks, task);
    }
    window_finish(window, &changed);
    if (batch.tasks.first) {
        trial++;
        on_trial = batch.tasks.count;
        group_size = 2 * on_trial;
        verdict_ms = INT64_MAX;
    }
    return batch;
}

void unanswered_return(struct chain *tasks) {
    chain_join(tasks, &suspects);
    chain_join(&suspects, tasks);
}

void unanswered_add(struct task *task, uint64_t offset, char receipt[MAX_RECEIPT]) {
    struct delivery *delivery = TAILQ_FIRST(&spare);
    if (delivery)
        TAILQ_REMOVE(&spare, delivery, link);
    else
        delivery = &table[table_used++];
    if (!next_serial)
        next_serial = random_number() / 2;
    *delivery = (struct delivery){
        .task = task, .serial = ++next_serial, .start = offset, .trial = on_trial ? trial : 0};
    TAILQ_INSERT_TAIL(&out, delivery, link);
    if (!first_unread)
        first_unread = delivery;
    overlapping = count++ ? overlapping + 1 : 1;

    char *text = line_put_number(receipt, delivery - table);
    *text++ = '-';
    *line_put_number(text, delivery->serial) = '\0';
}

void unanswered_end_line(uint64_t offset) {
    TAILQ_LAST(&out, deliveries)->end = offset;
}

static bool is_on_trial(const struct delivery *delivery) {
    return on_trial && delivery->trial == trial;
}

void unanswered_read(uint64_t offset) {
    bytes_read = offset;
    const int64_t now_ms = steady_ms();
    for (; first_unread && first_unread->end && first_unread->end <= offset;
         first_unread = TAILQ_NEXT(first_unread, link)) {
        first_unread->read_ms = now_ms;
        if (is_on_trial(first_unread))
            verdict_ms = now_ms + patience_ms;
    }
}

static void release(struct delivery *delivery, const struct answer *answer, struct chain *chain) {
    delivery->task->retry = answer ? answer_retry(answer, delivery->task) : NULL;
    chain_push(chain, delivery->task);
    on_trial -= is_on_trial(delivery);
    if (delivery == first_unread)
        first_unread = TAILQ_NEXT(delivery, link);
    delivery->serial = 0;
    TAILQ_REMOVE(&out, delivery, link);
    TAILQ_INSERT_HEAD(&spare, delivery, link);
    count--;
}

bool unanswered_settle(const struct answer *answer, struct chain *finished) {
    char *end;
    const unsigned long place = strtoul(answer->receipt, &end, DECIMAL);
    if (*end != '-' || place >= table_used)
        return false;
    struct delivery *delivery = &table[place];
    if (!delivery->serial || !delivery->end ||
        strtoll(end + 1, &end, DECIMAL) != delivery->serial || *end)
        return false;
    release(delivery, answer, finished);
    return true;
}

void unanswered_time_out(int64_t timeout_ms, struct chain *finished) {
    while (unanswered_is_at_work() && steady_ms() - TAILQ_FIRST(&out)->read_ms > timeout_ms) {
        struct answer answer = {.kind = ANSWER_ERROR};
        snprintf(answer.error, sizeof answer.error, "no answer within the timeout of %g s",
                 (double)timeout_ms / MS_PER_S);
        release(TAILQ_FIRST(&out), &answer, finished);
    }
}

/* The group that was on trial goes first again, and tasks that outlasted their trial go last. If
 * one of those is the killer, it takes longer than the trials did, so they become longer. */
void unanswered_after_death(const char *cause, int64_t lived_ms, struct chain *finished) {
    if (count == 1 && overlapping == 1 && bytes_read > TAILQ_FIRST(&out)->start) {
        struct answer answer = {.kind = ANSWER_ERROR};
        snprintf(answer.error, sizeof answer.error, "%s", cause);
        release(TAILQ_FIRST(&out), &answer, finished);
    } else if (lived_ms > (int64_t)2 * MAX_PATIENCE_MS) {
        patience_ms = FIRST_PATIENCE_MS;
    } else if (has_outlasted) {
        patience_ms = smaller(2 * patience_ms, MAX_PATIENCE_MS);
    }
    struct chain first = {0}, last = {0};
    while (count)
        release(TAILQ_FIRST(&out), NULL, is_on_trial(TAILQ_FIRST(&out)) ? &first : &last);
    unanswered_return(&first);
    chain_join(&suspects, &last);
    on_trial = 0;
    group_size = 1;
    has_outlasted = false;
    bytes_read = 0;
}

size_t unanswered_count(void) {
    return count;
}

bool unanswered_is_at_work(void) {
    return count && TAILQ_FIRST(&out)->read_ms;
}
