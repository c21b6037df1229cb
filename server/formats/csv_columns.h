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
    bool joint;                 /* both coordinates are in one cell */
} csv_columns;

/* The options that pick each column by its heading: "id_column" and so on. */
extern const char *const csv_column_options[COLUMN_ROLES];

/* What the user said about the file. */
typedef struct {
    const char *columns[COLUMN_ROLES]; /* headings, or NULL */
    char decimal_mark;                 /* '.' or ',', or 0 to go by the file */
    bool in_plane;                     /* by the metric, so x and y win over lat and lon */
    bool transitions;                  /* it is the matrix of a chain, and cannot be points */
} csv_choices;

/* Whether the row is a header with coordinates. */
bool csv_find_columns(const csv_row *header, const csv_choices *choices, csv_columns *out);
/* Refuses a choice that is in doubt, or a chosen heading that is not there. */
bool csv_check_columns(const csv_row *header, const char *const *chosen, const csv_columns *found,
                       fault *f);
