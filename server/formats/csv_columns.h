/* csv_columns.h: which columns of a header hold a stop's id and coordinates. */
#pragma once

#include "server/formats/csv_rows.h"

#include <stdint.h>

typedef enum {
    COLUMN_ID,
    COLUMN_X,
    COLUMN_Y,
    COLUMN_Z,
    COLUMN_LAT,
    COLUMN_LON,
    COLUMN_ROLES
} column_role;

#define NO_COLUMN SIZE_MAX

typedef struct {
    size_t of[COLUMN_ROLES];    /* either lat and lon, or x, y and perhaps z */
    size_t rival[COLUMN_ROLES]; /* a column with just as good a claim */
    bool id_is_label;           /* it is called a name or the like, and may prove to be no id */
} csv_columns;

/* The options that pick each column by its heading: "id_column" and so on. */
extern const char *const csv_column_options[COLUMN_ROLES];

/* Whether the row is a header with coordinates. `chosen` has the user's heading, or NULL, for each
 * role. */
bool csv_find_columns(const csv_row *header, const char *const *chosen, csv_columns *out);
/* Refuses a choice that is in doubt, or a chosen heading that is not there. */
bool csv_check_columns(const csv_row *header, const char *const *chosen, const csv_columns *found,
                       fault *f);
