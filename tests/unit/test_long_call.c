/* Calls that cannot be interrupted, on threads of their own. */
#include "core/base/long_call.h"

#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include <cmocka.h>

typedef struct {
    run *run;
    sem_t may_end;
    atomic_int done, released;
} probe;

static void count_piece(void *context, int piece) {
    ((probe *)context)->done += piece + 1;
}

static void cancel_and_linger(void *context, int piece) {
    probe *p = context;
    run_end(p->run, STOP_CANCELED);
    sem_wait(&p->may_end);
    count_piece(p, piece);
}

static void release(void *context) {
    ((probe *)context)->released++;
}

static void a_canceled_call_is_left_behind_and_holds_up_the_next(void **state) {
    (void)state;
    probe first = {run_new()}, hurried = {run_new()}, patient = {run_new()};
    sem_init(&first.may_end, 0, 0);
    assert_false(long_call_make(first.run, (long_call){cancel_and_linger, release, &first, 2, 1}));
    assert_true(long_call_is_left_behind() && first.done == 0 && first.released == 0);

    run_set_budget(hurried.run, (budget){.time_limit = 0.01, .threads = 1});
    assert_false(long_call_make(hurried.run, (long_call){count_piece, release, &hurried, 1, 1}));
    assert_true(hurried.done == 0 && hurried.released == 1);

    sem_post(&first.may_end);
    run_set_budget(patient.run, (budget){.threads = 2});
    assert_true(long_call_make(patient.run, (long_call){count_piece, release, &patient, 3, 1}));
    assert_true(patient.done == 6 && patient.released == 0);
    assert_true(!long_call_is_left_behind() && first.done == 1 && first.released == 1);
    run_free(first.run);
    run_free(hurried.run);
    run_free(patient.run);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_canceled_call_is_left_behind_and_holds_up_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
