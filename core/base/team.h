/* team.h: the threads of one job. The caller is member 0; the others start when first needed, so a
 * small job never pays for them. If they cannot be started, the caller does all the work. */
#pragma once

typedef struct team team;

/* `member` is below team_size and picks scratch space. Which member gets which piece varies from
 * run to run, so nothing else may depend on it. */
typedef void team_task(void *context, int piece, int member);

team *team_new(int size); /* NULL when out of memory */
int team_size(const team *t);
/* Runs pieces 0 .. count - 1 and returns when all are done. A task must not call it again. */
void team_for(team *t, int count, team_task *task, void *context);
/* An errand is other work, which one member does beside the next team_for. It must not call that.
 */
void team_give_errand(team *t, void (*errand)(void *context), void *context);
/* Does the errand now, unless it has been done. */
void team_end_errand(team *t);
void team_free(team *t); /* accepts NULL */
