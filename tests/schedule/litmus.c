/* Checks the machine's memory model on the standard litmus shapes. Each must give exactly the
 * outcomes listed for it: every one that is claimed, and no other.
 *
 * An outcome is the values read, thread after thread, or "race". The atomics are compiled as the
 * library's are. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/schedule/machine/races.h"
#include "tests/schedule/machine/random.h"

enum { SEEDS = 12000, THREADS = 4, STEPS = 4, OUTCOME_SIZE = 8, OUTCOMES_MOST = 32 };
enum { X, Y, Z, VARIABLES };

#define RLX memory_order_relaxed
#define ACQ memory_order_acquire
#define REL memory_order_release
#define ACQ_REL memory_order_acq_rel
#define SC memory_order_seq_cst

struct instruction {
    enum {
        END,
        LOAD,
        STORE,
        ADD,      /* Reads too, as do the next two. */
        CAS,      /* From 0. */
        WEAK_CAS, /* From 0. It reads 1 if it succeeds, and 0 if not. */
        FENCE,
        WRITE_PLAIN,
        READ_PLAIN, /* If the thread last read `value`. It adds nothing to the outcome. */
    } kind;
    memory_order order;
    int variable;
    uint32_t value;
};

struct shape {
    const char *name;
    struct instruction threads[THREADS][STEPS];
    const char *only;    /* The outcomes; or else */
    const char *all_but; /* all in zeros and ones, but for these, which C11 forbids, */
    const char *missed;  /* and these, which it allows and the machine does not model. */
    bool reads_at_end;   /* The final values of X and Y end the outcome. */
};

/* clang-format off */
#define W(variable, value, order) {STORE, order, variable, value}
#define R(variable, order) {LOAD, order, variable, 0}
#define F(order) {FENCE, order, 0, 0}

#define MESSAGE(store, load) \
    {{W(X, 1, RLX), W(Y, 1, store)}, {R(Y, load), R(X, RLX)}}
#define FENCED_MESSAGE(first, second) \
    {{W(X, 1, RLX), F(first), W(Y, 1, RLX)}, \
     {R(Y, RLX), F(second), R(X, RLX)}}
#define PLAIN_MESSAGE(store, load) \
    {{{.kind = WRITE_PLAIN}, W(Y, 1, store)}, {R(Y, load), {READ_PLAIN, .value = 1}}}
#define BUFFERING(store, load) \
    {{W(X, 1, store), R(Y, load)}, {W(Y, 1, SC), R(X, SC)}}
#define FENCED_BUFFERING(fence) \
    {{W(X, 1, RLX), F(fence), R(Y, RLX)}, \
     {W(Y, 1, RLX), F(SC), R(X, RLX)}}
#define IRIW(store, load) \
    {{W(X, 1, store)}, {W(Y, 1, store)}, \
     {R(X, load), R(Y, load)}, {R(Y, load), R(X, load)}}
#define CAUSALITY(store, load) \
    {{W(X, 1, RLX)}, {R(X, RLX), W(Y, 1, store)}, \
     {R(Y, load), R(X, RLX)}}
#define TWO_WRITES(store) \
    {{W(X, 1, store), W(Y, 2, store)}, {W(Y, 1, store), W(X, 2, store)}}
#define OVERWRITING(store, load) \
    {{W(X, 2, RLX), W(Y, 1, store)}, {R(Y, load), W(X, 1, RLX)}}
#define SEQUENCE(...) \
    {{{.kind = WRITE_PLAIN}, W(Y, 1, REL)}, {__VA_ARGS__}, {R(Y, ACQ), {READ_PLAIN, .value = 3}}}

static const struct shape shapes[] = {
    {"message passing, relaxed", MESSAGE(RLX, RLX), .all_but = ""},
    {"message passing, release alone", MESSAGE(REL, RLX), .all_but = ""},
    {"message passing, acquire alone", MESSAGE(RLX, ACQ), .all_but = ""},
    {"message passing, release and acquire", MESSAGE(REL, ACQ), .all_but = "10"},
    {"message passing, fences", FENCED_MESSAGE(REL, ACQ), .all_but = "10"},
    {"message passing, release fence alone", FENCED_MESSAGE(REL, RLX), .all_but = ""},
    {"message passing, acquire fence alone", FENCED_MESSAGE(RLX, ACQ), .all_but = ""},
    {"message passing, seq_cst data and a relaxed flag",
     {{W(X, 1, SC), W(Y, 1, RLX)}, {R(Y, RLX), R(X, SC)}}, .all_but = ""},
    {"message passing, seq_cst", {{W(X, 1, SC), W(Y, 1, SC)}, {R(Y, SC), R(X, SC)}},
     .all_but = "10"},
    {"plain data, release and acquire", PLAIN_MESSAGE(REL, ACQ), .only = "0 1"},
    {"plain data, release alone", PLAIN_MESSAGE(REL, RLX), .only = "0 race"},
    {"plain data, acquire alone", PLAIN_MESSAGE(RLX, ACQ), .only = "0 race"},

    {"store buffering, seq_cst", BUFFERING(SC, SC), .all_but = "00"},
    {"store buffering, one release", BUFFERING(REL, SC), .all_but = ""},
    {"store buffering, one acquire", BUFFERING(SC, ACQ), .all_but = ""},
    {"store buffering, seq_cst fences", FENCED_BUFFERING(SC), .all_but = "00"},
    {"store buffering, one acq_rel fence", FENCED_BUFFERING(ACQ_REL), .all_but = ""},
    {"store buffering, fence and seq_cst",
     {{W(X, 1, RLX), F(SC), R(Y, RLX)}, {W(Y, 1, SC), R(X, SC)}},
     .all_but = "00"},
    {"store buffering, one acq_rel add",
     {{{ADD, ACQ_REL, X, 1}, R(Y, SC)}, {W(Y, 1, SC), R(X, SC)}},
     .only = "000 001 010 011"},

    {"store buffering in a ring of three",
     {{W(X, 1, SC), R(Y, SC)}, {W(Y, 1, SC), R(Z, SC)},
      {W(Z, 1, SC), R(X, SC)}}, .all_but = "000"},
    {"read-to-write causality, seq_cst",
     {{W(X, 1, SC)}, {R(X, SC), R(Y, SC)}, {W(Y, 1, SC), R(X, SC)}},
     .all_but = "100"},

    {"IRIW, release and acquire", IRIW(REL, ACQ), .all_but = ""},
    {"IRIW, seq_cst stores", IRIW(SC, ACQ), .all_but = ""},
    {"IRIW, seq_cst loads, which C++20 makes stronger", IRIW(RLX, SC), .all_but = ""},
    {"IRIW, seq_cst", IRIW(SC, SC), .all_but = "1010"},
    {"write-to-read causality, relaxed", CAUSALITY(RLX, RLX), .all_but = ""},
    {"write-to-read causality, release and acquire", CAUSALITY(REL, ACQ), .all_but = "110"},

    {"coherence of reads",
     {{W(X, 1, RLX), W(X, 2, RLX)}, {R(X, RLX), R(X, RLX)}},
     .only = "00 01 02 11 12 22"},
    {"coherence of a write and a read",
     {{W(X, 1, RLX), R(X, RLX)}, {W(X, 2, RLX)}},
     .only = "110 120 220", .reads_at_end = true},
    {"coherence of a read and a write",
     {{R(X, RLX), W(X, 1, RLX)}, {W(X, 2, RLX)}},
     .only = "010 020 210", .reads_at_end = true},

    {"two plus two writes, release", TWO_WRITES(REL), .only = "11 12 21 22", .reads_at_end = true},
    {"two plus two writes, seq_cst", TWO_WRITES(SC), .only = "12 21 22", .reads_at_end = true},
    {"two writes against a write and a read, seq_cst",
     {{W(X, 1, SC), W(Y, 1, SC)}, {W(Y, 2, SC), R(X, SC)}},
     .only = "011 111 112", .reads_at_end = true},
    {"a write after a message, relaxed", OVERWRITING(RLX, RLX), .only = "011 021 111 121", .reads_at_end = true},
    {"a write after a message, release and acquire", OVERWRITING(REL, ACQ), .only = "011 021 111", .reads_at_end = true},

    {"no store between an add and its source", {{{ADD, RLX, X, 1}}, {W(X, 2, RLX)}},
     .only = "020 230", .reads_at_end = true},
    {"atomic adds", {{{ADD, RLX, X, 1}}, {{ADD, RLX, X, 1}}},
     .only = "0120 1020", .reads_at_end = true},
    {"one winner of a CAS", {{{CAS, RLX, X, 1}}, {{CAS, RLX, X, 2}}}, .only = "01 20"},
    {"a CAS fails on a stale value",
     {{W(X, 1, RLX), W(X, 2, RLX), W(Y, 1, RLX)},
      {R(Y, RLX), {CAS, RLX, X, 3}}},
     .only = "00 01 02 11 12", .missed = "10"},
    {"a weak CAS fails for no reason", {{{WEAK_CAS, RLX, X, 1}}}, .only = "0 1"},

    {"release sequence through an add", SEQUENCE({ADD, RLX, Y, 2}), .only = "00 01 02 10 11 13"},
    {"release sequence broken by a store", SEQUENCE(R(Y, RLX), W(Y, 3, RLX)),
     .only = "00 01 10 11 race"},
    {"release sequence through its head's store",
     {{{.kind = WRITE_PLAIN}, W(Y, 1, REL), W(Y, 3, RLX)},
      {R(Y, ACQ), {READ_PLAIN, .value = 3}}},
     .only = "0 1 3"},

    {"load buffering",
     {{R(X, RLX), W(Y, 1, RLX)}, {R(Y, RLX), W(X, 1, RLX)}},
     .all_but = "", .missed = "11"},
};
/* clang-format on */

static const struct shape *shape;
static _Atomic uint32_t *variables;
static uint32_t *plain;
static char values_read[THREADS][STEPS + 1];
static _Thread_local uint32_t last_read;
static char outcome[OUTCOME_SIZE];
static jmp_buf on_race;

_Noreturn void fail(const char *format, ...) {
    if (strstr(format, "data race") == format) {
        _longjmp(on_race, 1);
    }
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED %s: ", shape->name);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    exit(EXIT_FAILURE);
}

/* True if it has read a value for the outcome. */
static bool execute(const struct instruction *instruction) {
    _Atomic uint32_t *variable = &variables[instruction->variable];
    const memory_order order = instruction->order;
    const uint32_t value = instruction->value;
    uint32_t expected = 0;
    switch (instruction->kind) {
    case LOAD:
        last_read = atomic_load_explicit(variable, order);
        return true;
    case ADD:
        last_read = atomic_fetch_add_explicit(variable, value, order);
        return true;
    case CAS:
        atomic_compare_exchange_strong_explicit(variable, &expected, value, order, RLX);
        last_read = expected;
        return true;
    case WEAK_CAS:
        last_read = atomic_compare_exchange_weak_explicit(variable, &expected, value, order, RLX);
        return true;
    case STORE:
        atomic_store_explicit(variable, value, order);
        break;
    case FENCE:
        atomic_thread_fence(order);
        break;
    case WRITE_PLAIN:
        *plain = 1;
        break;
    case READ_PLAIN:
        last_read = last_read == value ? *plain : last_read;
        break;
    case END:
        break;
    }
    return false;
}

static void thread_main(void *context) {
    const size_t thread = (size_t)context;
    char *next = values_read[thread];
    for (int i = 0; i < STEPS; i++) {
        if (execute(&shape->threads[thread][i])) {
            *next++ = (char)('0' + last_read);
        }
    }
    *next = '\0';
}

static void main_thread(void *unused) {
    (void)unused;
    variables = heap_allocate(VARIABLES * sizeof *variables, sizeof *variables);
    plain = heap_allocate(sizeof *plain, sizeof *plain);
    atomic_init(&variables[X], 0);
    atomic_init(&variables[Y], 0);
    atomic_init(&variables[Z], 0);
    int threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        threads[i] = spawn("litmus", thread_main, (void *)i);
    }
    char *end = outcome;
    for (size_t i = 0; i < THREADS; i++) {
        join(threads[i]);
        end = stpcpy(end, values_read[i]);
    }
    if (shape->reads_at_end) {
        snprintf(end, sizeof "XY", "%c%c", '0' + variables[X], '0' + variables[Y]);
    }
}

static void on_idle(int64_t until) {
    (void)until;
}

static const char *outcome_of(uint64_t seed) {
    if (_setjmp(on_race) != 0) {
        return "race";
    }
    scheduler_run(seed, main_thread, on_idle);
    return outcome;
}

/* The words of a list are set apart by single spaces. */
static bool list_has(const char *list, const char *word) {
    for (size_t length = 0; list != NULL && *list != '\0'; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (length == strlen(word) && memcmp(list, word, length) == 0) {
            return true;
        }
    }
    return false;
}

static size_t list_count(const char *list) {
    size_t count = 0;
    for (; list != NULL && *list != '\0'; list++) {
        count += list[1] == ' ' || list[1] == '\0';
    }
    return count;
}

static bool is_claimed(const char *word) {
    return shape->only != NULL
               ? list_has(shape->only, word)
               : word[strspn(word, "01")] == '\0' && !list_has(shape->all_but, word) &&
                     !list_has(shape->missed, word);
}

static void shape_check(void) {
    char found[OUTCOMES_MOST * OUTCOME_SIZE] = "";
    char *end = found;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const char *word = outcome_of(seed);
        REQUIRE(is_claimed(word), "seed %d gave %s", (int)seed, word);
        if (!list_has(found, word)) {
            end = stpcpy(end == found ? end : stpcpy(end, " "), word);
        }
    }
    const size_t claimed =
        shape->only != NULL
            ? list_count(shape->only)
            : (1U << strlen(outcome)) - list_count(shape->all_but) - list_count(shape->missed);
    REQUIRE(list_count(found) == claimed, "of %zu outcomes, found only %s", claimed, found);
}

int main(void) {
    for (shape = shapes; shape != shapes + COUNT_OF(shapes); shape++) {
        shape_check();
    }
    printf("%zu litmus shapes gave just the outcomes claimed.\n", COUNT_OF(shapes));
    return EXIT_SUCCESS;
}
