/* progress_bar.h: a run's progress as one line on stderr, if that is a terminal. */
#pragma once

#include "core/base/run.h"

typedef struct {
    bool wanted, shown;
    double next_at; /* in the run's seconds */
} progress_bar;

progress_bar progress_bar_new(void);
/* Cheap enough to call after every step: it draws ten times a second. */
void progress_bar_update(progress_bar *bar, run *r);
void progress_bar_erase(progress_bar *bar);
