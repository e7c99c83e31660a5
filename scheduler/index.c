/* A chained hash table. */
#include "scheduler/index.h"

#include "scheduler/support.h"

enum { MIN_BUCKETS = 1024, SPARSE = 16 };

static struct task **bucket_of(const struct index *index, const char *id, size_t id_size) {
    return &index->buckets[hash_text(index->seed, id, id_size) & (index->size - 1)];
}

static void link_task(struct index *index, struct task *task) {
    struct task **bucket = bucket_of(index, task_id(task), task->id_size);
    task->same_hash = *bucket;
    *bucket = task;
}

static void resize(struct index *index, size_t size) {
    const struct index old = *index;
    index->buckets = must_have(calloc(size, sizeof(struct task *)));
    index->size = size;
    for (size_t i = 0; i < old.size; i++) {
        for (struct task *task = old.buckets[i], *next; task; task = next) {
            next = task->same_hash;
            link_task(index, task);
        }
    }
    free(old.buckets);
}

struct task *index_find(const struct index *index, const char *id, size_t id_size) {
    if (!index->count)
        return NULL;
    struct task *task = *bucket_of(index, id, id_size);
    while (task && (task->id_size != id_size || memcmp(task_id(task), id, id_size) != 0))
        task = task->same_hash;
    return task;
}

void index_add(struct index *index, struct task *task) {
    if (!index->size) {
        index->seed = (uint64_t)random_number();
        resize(index, MIN_BUCKETS);
    } else if (index->count == index->size) {
        resize(index, 2 * index->size);
    }
    link_task(index, task);
    index->count++;
}

void index_remove(struct index *index, struct task *task) {
    struct task **link = bucket_of(index, task_id(task), task->id_size);
    while (*link != task)
        link = &(*link)->same_hash;
    *link = task->same_hash;
    if (--index->count < index->size / SPARSE && index->size > MIN_BUCKETS)
        resize(index, index->size / 2);
}

void index_void_all(struct index *index) {
    for (size_t i = 0; i < index->size; i++)
        for (struct task *task = index->buckets[i]; task; task = task->same_hash)
            task->is_void = true;
    free(index->buckets);
    *index = (struct index){0};
}
