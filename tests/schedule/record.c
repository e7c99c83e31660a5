/* A timer's data, whose every use is checked for a race and against its end. */
#include "tests/schedule/record.h"

struct record run;

void touch(int *word) {
    races_check(word, sizeof *word, ACCESS_WRITE, CALLER);
}

void data_create(struct timer *timer) {
    timer->data = heap_allocate(sizeof(struct data), sizeof(int));
    touch(&timer->data->own);
}

void data_use_ancestors(const struct timer *timer) {
    for (EACH_TIMER(group)) {
        if (timer->ancestors & group->bit) {
            REQUIRE(group->data != NULL, "timer %#x outlived its group %#x", timer->bit,
                    group->bit);
            races_check(&group->data->shared, sizeof(int), ACCESS_READ, CALLER);
        }
    }
}

void data_use(const struct timer *timer) {
    REQUIRE(timer->data != NULL, "the callback of timer %#x outlived its data", timer->bit);
    touch(&timer->data->own);
    data_use_ancestors(timer);
}

void data_free(struct timer *timer) {
    if (timer->data != NULL) {
        heap_free(timer->data, sizeof *timer->data);
        timer->data = NULL;
    }
}

void expect_gone(struct timer *timer) {
    for (EACH_TIMER(member)) {
        if (member == timer || (member->accepted && (member->ancestors & timer->bit))) {
            REQUIRE(!member->running && member->releases == (member->spec.release != NULL),
                    "timer %#x is running or unreleased after a wait for it", member->bit);
            expect_returned(member, member->firings);
            races_check(&run.letters->from_release[timer_number(member)], sizeof(int), ACCESS_READ,
                        CALLER);
            data_free(member);
        }
    }
}

void expect_returned(const struct timer *timer, int firings) {
    REQUIRE(timer->returns >= firings, "timer %#x is running after a wait for it", timer->bit);
    races_check(run.letters->from_firing[timer_number(timer)], (size_t)firings * sizeof(int),
                ACCESS_READ, CALLER);
}

void allow_destroy(void) {
    run.may_destroy = true;
    knowledge_release(&run.ending);
    wake_all(&run.ending);
}
