/* sheet_columns.h: which columns of a sheet hold windows, service times and loads. */
#pragma once

#include "server/formats/fleets/fleet.h"

typedef struct {
    int count[SHEET_ROLES];
    int of[SHEET_ROLES][MOST_SHEET_LOADS]; /* from left to right, or in the order chosen */
    int description, kind;                 /* or -1; `kind` may say that a row is a pickup */
    bool is_chosen[MOST_TABLE_COLUMNS];    /* by an option */
} sheet_columns;

/* Goes by the user's choices, then by headings, and for times also by cells. Warns of the columns
 * that look like a constraint and are not used. */
bool sheet_columns_find(const stop_table *t, const sheet_choices *choices, warnings *w,
                        sheet_columns *out, fault *f);
/* Whether a row's name or kind says that it is a depot. With `loosely`, "Depot North" does too. */
bool sheet_columns_name_depot(const stop_table *t, int32_t row, bool loosely, const bool *naming);
/* Sets, for each column, whether sheet_columns_name_depot should look at it. */
void sheet_columns_find_naming(const stop_table *t, bool naming[MOST_TABLE_COLUMNS]);
/* Whether the row's kind says that its load is picked up, in a sheet with no column for that. */
bool sheet_columns_name_pickup(const stop_table *t, const sheet_columns *c, int32_t row);
