/* csv_layout.h: how a spreadsheet of stops is laid out, and the readers of each layout. */
#pragma once

#include "server/formats/csv_route.h"

typedef struct {
    enum { LAYOUT_UNKNOWN, LAYOUT_POINTS, LAYOUT_MATRIX } kind;
    csv_position data;   /* just before the first stop's row */
    csv_row header;      /* empty if there is none */
    csv_columns columns; /* of points */
    /* Of a matrix: its size, and the columns where its names and its distances begin. */
    size_t size, first_name, first_distance;
    bool has_row_names; /* just before the distances */
    bool must_be_matrix;
} csv_layout;

/* Start from {0}, and free the header whether or not this succeeds. */
bool csv_find_layout(text_span text, const csv_choices *choices, csv_layout *out, fault *f);
bool csv_read_matrix(const route_file *file, const csv_layout *layout, char decimal_mark,
                     stop_list *out, fault *f);
