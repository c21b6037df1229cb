#include "core/language/sandbox.h"

#include "core/base/oom_flag.h"

enum { STEPS_BETWEEN_POLLS = 50000 };

bool sandbox_try(sandbox *box, void (*task)(void *context), void *context) {
    jmp_buf jump;
    jmp_buf *volatile outer = box->jump;
    box->jump = &jump;
    if (setjmp(jump)) {
        box->jump = outer;
        return false;
    }
    task(context);
    box->jump = outer;
    return true;
}

void sandbox_rethrow(sandbox *box) {
    longjmp(*box->jump, 1);
}

static _Noreturn void leave(sandbox *box, fault_kind kind, const char *code, const char *message) {
    fault_raise(&box->fault, kind, code, "%s", message);
    box->fault.line = box->at.line;
    box->fault.column = box->at.column;
    const char *pointer = box->at.included ? box->at.included : box->pointer;
    if (pointer) fault_point_at(&box->fault, "%s", pointer);
    sandbox_rethrow(box);
}

void sandbox_throw(sandbox *box, fault_kind kind, const char *code, const char *format, ...) {
    char message[sizeof box->fault.message];
    FORMAT_INTO(message, format);
    leave(box, kind, code, message);
}

void sandbox_error(sandbox *box, text_position at, const char *format, ...) {
    char message[sizeof box->fault.message];
    FORMAT_INTO(message, format);
    box->at = at;
    leave(box, FAULT_INVALID, "invalid_program", message);
}

void sandbox_no_memory(sandbox *box) {
    oom_flag_set();
    fault_no_memory(&box->fault);
    sandbox_rethrow(box);
}

void sandbox_over_limit(sandbox *box, double bytes, int limit, const char *what) {
    bool is_quota = bytes <= limit;
    sandbox_throw(box, FAULT_INVALID, is_quota ? SANDBOX_QUOTA_CODE : "program_limit",
                  "%s more than %zu MiB of memory, which is the limit%s", what,
                  (is_quota ? box->most_bytes : (size_t)limit) >> 20, is_quota ? " for a job" : "");
}

void sandbox_reset_steps(sandbox *box, int64_t limit) {
    box->steps = 0;
    box->step_limit = limit;
    box->next_poll = STEPS_BETWEEN_POLLS;
}

void sandbox_poll(sandbox *box) {
    if (box->step_limit > 0 && box->steps > box->step_limit) {
        sandbox_throw(box, FAULT_INVALID, "program_limit",
                      "the program takes more than %lld steps, which is the limit",
                      (long long)box->step_limit);
    }
    if (box->run && (run_stop_reason(box->run) == STOP_CANCELED ||
                     (box->stops_with_budget && run_has_ended(box->run)))) {
        sandbox_throw(box, FAULT_STOPPED, "canceled", "the job was stopped");
    }
    box->next_poll = box->steps + STEPS_BETWEEN_POLLS;
}

static const char *const BAILOUT_CODE = "wants_interpreter";

void sandbox_bail_out(sandbox *box) {
    sandbox_throw(box, FAULT_INVALID, BAILOUT_CODE, "this depends on a parameter");
}

bool sandbox_is_bailout(const fault *f) {
    return f->code == BAILOUT_CODE;
}
