/* The main thread creates the service, sets the actors off, and destroys it. */
#include "tests/schedule/play.h"

#include "tests/schedule/calls.h"
#include "tests/schedule/history.h"
#include "tests/schedule/host.h"
#include "tests/schedule/machine/races.h"
#include "tests/schedule/machine/system.h"
#include "tests/schedule/order.h"
#include "tests/schedule/service.h"
#include "tests/schedule/timers.h"
#include "tests/schedule/waits.h"

/* The longest that the library puts off a due timer: for a locked slot, memory or a full pool. */
#define RETRY TICK_US(1100)

static struct stage {
    const struct script *script;
    struct actor {
        const struct line *next, *end;
    } actors[ACTORS_MOST];
    bool prelude_is_over;
    int actors_done;
    struct knowledge done; /* From those actors, to the last one. */
    bool is_driven;        /* The service exists, and its loop has not been told to end. */
} stage;

/* After its thread has exited, another goes on with the next line. */
static void actor_main(void *context) {
    struct actor *actor = context;
    while (actor->next < actor->end) {
        const struct line *line = actor->next++;
        if (line->action != 0) {
            sleep_until(line->not_before);
            if (line->awaits_callback) {
                timers_await_next_firing(now + BEAT + BEAT / 2);
            }
            calls_act(line, NULL);
        }
        if (line->action == EXIT_THREAD) {
            TRACE("exits");
            system_exit_thread();
        }
    }
    const enum ending ending = stage.script->scenario->ending;
    if (++stage.actors_done == stage.script->scenario->actors && ending != AFTER_CALLBACK) {
        knowledge_acquire(&stage.done);
        allow_destroy();
    }
    knowledge_release(&stage.done);
    host_linger();
}

static void prelude_play(const struct script *script) {
    for (int i = 0; i < TIMERS_MOST; i++) {
        calls_act(&script->prelude[i], NULL);
        if (i == 0 && script->scenario->resources == REFUSED_ONCE_CREATED) {
            refusal_odds = script->refusal_odds;
        }
    }
    for (int i = 1; i < script->scenario->actors; i++) {
        spawn("actor", actor_main, &stage.actors[i]);
    }
}

/* It goes on as an actor, with the slots and entries that the prelude left it. */
static void first_actor_main(void *context) {
    if (!stage.prelude_is_over) {
        prelude_play(stage.script);
        stage.prelude_is_over = true;
    }
    actor_main(context);
}

/* A timer that is due while every thread sleeps on has lost its wake-up. */
static void on_idle(tick_ns until) {
    const bool judged = stage.is_driven && stage.script->driver != ON_MANUAL && until - now > RETRY;
    history_idle(judged ? order_note_idle() : 0, until);
    if (until - now > RETRY) {
        waits_note_idle();
    }
}

static void await_ending(const struct script *script) {
    while (!run.may_destroy) {
        block(&run.ending, TICK_NEVER);
    }
    knowledge_acquire(&run.ending);
    if (script->scenario->ending == AT_REST) {
        host_await_rest();
        history_idle(UINT32_MAX, TICK_NEVER);
        timers_check_rest();
    }
}

static void main_thread(void *unused) {
    (void)unused;
    const struct script *script = stage.script;
    timers_reset(script);
    run.service = host_open(script);
    if (run.service != NULL) {
        stage.is_driven = true;
        spawn("actor", first_actor_main, &stage.actors[0]);
        await_ending(script);
        stage.is_driven = false;
        /* A poll may outlast the call to destroy only if the timer fired inside it. */
        if (script->scenario->ending != AFTER_CALLBACK ||
            !(script->pool & (NO_WORKERS | POLLERS))) {
            host_join_loop();
        }
    }
    service_destroy();
    host_close();
}

uint64_t play(const struct script *script, uint64_t seed) {
    stage = (struct stage){.script = script};
    for (int i = 0; i < ACTORS_MOST; i++) {
        stage.actors[i] = (struct actor){script->actors[i], script->actors[i] + LINES_MOST};
    }
    history_reset();
    const uint64_t interleaving = scheduler_run(seed, main_thread, on_idle);
    timers_check();
    system_check_leaks();
    return interleaving;
}
