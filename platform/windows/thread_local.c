/* Where the library's thread-locals live: in the image's own per-thread block.
 *
 * gcc turns each access into a call of the function below. The one in its runtime takes the memory
 * from malloc, aborts if there is none, and frees it while the thread's destructors can still call
 * the library. The loader's block comes with the thread and outlasts them all.
 *
 * tools/windows/seal.sh makes the function local to the library, so the host's thread-locals still
 * go through gcc's. */
#include <stdalign.h>
#include <stddef.h>

#include "platform/compiler.h"
#include "platform/mutex.h"

enum {
    ROOM = 512,
    GRAIN = 16,             /* The alignment of the loader's block. */
    TEB_TLS_ARRAY_AT = 0x58 /* In a thread's environment block: its block for each image. */
};

/* gcc emits one of these records for each thread-local. */
struct variable {
    size_t size, alignment;
    _Atomic uintptr_t offset; /* In the block; 0 until the first access. Orders nothing. */
    const void *initial;      /* Null for zeroes. */
};

/* The C runtime's: where the block's template starts, and the number that the loader gave it. */
extern char template_start[] __asm__("_tls_start");
extern uint32_t image_number __asm__("_tls_index");

void *variable_address(struct variable *variable) __asm__("__emutls_get_address");

/* Sections are sorted by name, and the template runs from .tls to .tls$ZZZ. */
__attribute__((section(".tls$TICK"))) static alignas(GRAIN) char room[ROOM];

static COLD uintptr_t variable_place(struct variable *variable) {
    static struct mutex lock;
    static size_t used; /* Guarded by `lock`. */
    mutex_lock(&lock);
    if (variable->offset == 0) {
        if (used + variable->size > ROOM || variable->alignment > GRAIN || variable->initial) {
            __builtin_trap(); /* Depends only on the library's source, so its tests would stop. */
        }
        variable->offset = (uintptr_t)&room[used] - (uintptr_t)template_start;
        used += (variable->size + GRAIN - 1) / GRAIN * GRAIN;
    }
    mutex_unlock(&lock);
    return variable->offset;
}

void *variable_address(struct variable *variable) {
    const uintptr_t offset = atomic_load_explicit(&variable->offset, memory_order_relaxed);
    char *const *blocks = NULL;
    __asm__ volatile("movq %%gs:%c1, %0" : "=r"(blocks) : "i"(TEB_TLS_ARRAY_AT));
    return blocks[image_number] + (LIKELY(offset != 0) ? offset : variable_place(variable));
}
