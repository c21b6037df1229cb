#include "server/formats/csv/columns.h"

#include "server/formats/words.h"

#include <ctype.h>
#include <string.h>

const char *const csv_column_options[] = {"id_column",   "x_column",   "y_column",
                                          "z_column",    "lat_column", "lon_column",
                                          "from_column", "to_column",  "distance_column"};

/* Each word has a space before and after it. */
static const char *const role_words[] = {
    [COLUMN_ID] = " id ",
    [COLUMN_X] = " x xcoord easting ",
    [COLUMN_Y] = " y ycoord northing ",
    [COLUMN_Z] = " z zcoord ",
    [COLUMN_LAT] = " lat latitude latitud latitudine breite breitengrad ",
    [COLUMN_LON] = " lon lng long longitude longitud longitudine länge laenge längengrad ",
    [COLUMN_FROM] = " from origin source start input von ",
    [COLUMN_TO] = " to destination dest target end nach ",
    [COLUMN_DISTANCE] = (" distance dist length km miles metres meters cost weight duration time "
                         "minutes seconds entfernung "),
};
static const char NAME_WORDS[] = " name label ";
static const char PLACE_WORDS[] =
    " stop node point city location customer site place address nom nome nombre naam ";

static const char FAR_END_WORDS[] = " to end dest destination target dropoff drop delivery ";

/* How well a heading matches a role, from worst to best. */
enum { NO_MATCH, AS_PLACE, IN_NAME, AS_NAME, AMONG_WORDS, EXACTLY, CHOSEN };

/* A unit in brackets does not count as a further word. */
static int match_words(const char *heading, const char *words) {
    word_counts t = words_count(heading, words);
    if (t.matches && t.words + t.numbers == 1) return EXACTLY;
    return t.matches || t.aside_matches ? AMONG_WORDS : NO_MATCH;
}

static int match_heading(const csv_row *header, size_t column, column_role role,
                         const char *chosen) {
    composed_text room;
    if (chosen)
        return csv_cell_is(header, column, text_composed(chosen, &room)) ? CHOSEN : NO_MATCH;
    const char *heading = csv_cell(header, column);
    int strength = match_words(heading, role_words[role]);
    if (strength || role != COLUMN_ID) return strength;
    strength = match_words(heading, NAME_WORDS);
    if (strength) return strength == EXACTLY ? AS_NAME : IN_NAME;
    return match_words(heading, PLACE_WORDS) == EXACTLY ? AS_PLACE : NO_MATCH;
}

static bool is_coordinate(column_role role) {
    return role > COLUMN_ID && role < COLUMN_FROM;
}

/* "x2" or "dest_lat": where a stroke or a trip ends. */
static bool is_far_end(const char *heading) {
    const char *digit = strpbrk(heading, "0123456789");
    return (digit && strcmp(digit, "2") == 0) || words_contain(heading, FAR_END_WORDS);
}

static int pick(const csv_row *header, column_role role, const char *chosen, csv_columns *out) {
    int best = NO_MATCH;
    size_t far_end = NO_COLUMN;
    out->of[role] = out->rival[role] = NO_COLUMN;
    for (size_t column = 0; column < header->filled; column++) {
        int strength = match_heading(header, column, role, chosen);
        if (strength && is_coordinate(role) && is_far_end(csv_cell(header, column)))
            far_end = column;
        if (strength > best) {
            best = strength;
            out->of[role] = column;
            out->rival[role] = NO_COLUMN;
        } else if (strength == best && strength != NO_MATCH) {
            out->rival[role] = column;
        }
    }
    if (far_end != NO_COLUMN && far_end != out->of[role]) out->rival[role] = far_end;
    return best;
}

static bool has_pair(const csv_columns *c, column_role a, column_role b) {
    return c->of[a] != NO_COLUMN && c->of[b] != NO_COLUMN && c->of[a] != c->of[b];
}

static bool find_separate_columns(const csv_row *header, const csv_choices *choices,
                                  csv_columns *out) {
    const char *const *chosen = choices->columns;
    int strength[COLUMN_ROLES];
    for (int role = 0; role < COLUMN_FROM; role++) {
        strength[role] = pick(header, (column_role)role, chosen[role], out);
    }
    out->id_is_label = !match_words(csv_cell(header, out->of[COLUMN_ID]), role_words[COLUMN_ID]);
    bool plane_chosen = chosen[COLUMN_X] || chosen[COLUMN_Y] ||
                        (choices->in_plane && has_pair(out, COLUMN_X, COLUMN_Y));
    if (chosen[COLUMN_LAT] || chosen[COLUMN_LON] ||
        (!plane_chosen && has_pair(out, COLUMN_LAT, COLUMN_LON))) {
        out->of[COLUMN_X] = out->of[COLUMN_Y] = out->of[COLUMN_Z] = NO_COLUMN;
        return has_pair(out, COLUMN_LAT, COLUMN_LON);
    }
    out->of[COLUMN_LAT] = out->of[COLUMN_LON] = NO_COLUMN;
    /* "z score" beside "x" and "y" is not a height. */
    if (strength[COLUMN_Z] < strength[COLUMN_X]) out->of[COLUMN_Z] = NO_COLUMN;
    return has_pair(out, COLUMN_X, COLUMN_Y);
}

/* A heading for both coordinates in one cell, whose order is unambiguous. Punctuation is
 * ignored. */
static bool is_joint_heading(const char *heading) {
    char word[32] = " ";
    size_t size = 1;
    for (; *heading && size + 2 < sizeof word; heading++) {
        if (isalnum((unsigned char)*heading) || (unsigned char)*heading >= 0x80)
            word[size++] = (char)tolower((unsigned char)*heading);
    }
    word[size] = ' ';
    return strstr(" wkt geometry latlon latlng latlong latitudelongitude ", word) != NULL;
}

static void clear_roles(csv_columns *c, int from) {
    for (int role = from; role < COLUMN_ROLES; role++) c->of[role] = c->rival[role] = NO_COLUMN;
}

static bool find_point_columns(const csv_row *header, const csv_choices *choices,
                               csv_columns *out) {
    out->joint = false;
    clear_roles(out, COLUMN_FROM);
    if (find_separate_columns(header, choices, out)) return true;
    /* A single cell may be a whole header that was split at the wrong delimiter. */
    for (size_t column = 0; header->filled > 1 && column < header->filled; column++) {
        if (!is_joint_heading(csv_cell(header, column))) continue;
        clear_roles(out, COLUMN_X);
        out->of[choices->in_plane ? COLUMN_X : COLUMN_LON] = column;
        out->of[choices->in_plane ? COLUMN_Y : COLUMN_LAT] = column;
        out->joint = true;
        return true;
    }
    return false;
}

static bool find_leg_columns(const csv_row *header, const csv_choices *choices, csv_columns *out) {
    csv_columns c = {0};
    clear_roles(&c, COLUMN_ID);
    for (int role = COLUMN_FROM; role < COLUMN_ROLES; role++) {
        pick(header, (column_role)role, choices->columns[role], &c);
    }
    bool found = has_pair(&c, COLUMN_FROM, COLUMN_TO) &&
                 has_pair(&c, COLUMN_FROM, COLUMN_DISTANCE) &&
                 has_pair(&c, COLUMN_TO, COLUMN_DISTANCE);
    if (found) *out = c;
    return found;
}

/* Beside one pair of coordinates, "from" and "to" are more likely opening hours. Legs may have the
 * coordinates of both their ends. */
bool csv_find_columns(const csv_row *header, const csv_choices *choices, csv_columns *out) {
    const char *const *chosen = choices->columns;
    /* At the wrong delimiter a whole line is one cell, which would be slow to search. */
    if (header->filled < 2) {
        *out = (csv_columns){0};
        clear_roles(out, COLUMN_ID);
        return false;
    }
    bool has_points = find_point_columns(header, choices, out);
    column_role across = out->of[COLUMN_LON] == NO_COLUMN ? COLUMN_X : COLUMN_LON;
    bool prefers_points = has_points && out->rival[across] == NO_COLUMN && !chosen[COLUMN_FROM] &&
                          !chosen[COLUMN_TO] && !chosen[COLUMN_DISTANCE];
    return prefers_points || find_leg_columns(header, choices, out) || has_points;
}

/* "lat_min" beside "lat" holds minutes of arc, unless "lat_max" makes it the edge of a box. */
static size_t find_arc_minutes(const csv_row *header) {
    size_t found = NO_COLUMN;
    for (size_t column = 0; column < header->filled; column++) {
        const char *heading = csv_cell(header, column);
        if (!words_contain(heading, role_words[COLUMN_LAT])) continue;
        if (words_contain(heading, " max ")) return NO_COLUMN;
        if (words_count(heading, " min mins minutes ").matches) found = column;
    }
    return found;
}

bool csv_check_columns(const csv_row *header, const char *const *chosen, const csv_columns *found,
                       fault *f) {
    size_t minutes = find_arc_minutes(header);
    if (minutes != NO_COLUMN && found->of[COLUMN_LAT] != NO_COLUMN && !chosen[COLUMN_LAT]) {
        return fault_in_line(f, header->line, (int)minutes + 1,
                             "\"%.60s\" looks like minutes of arc; join them to the degrees, as in "
                             "52.52 or 52\u00B031', or choose the latitudes with lat_column=",
                             csv_cell(header, minutes));
    }
    for (int role = 0; role < COLUMN_ROLES; role++) {
        const char *option = csv_column_options[role];
        size_t column = found->of[role], rival = found->rival[role];
        if (column == NO_COLUMN && chosen[role] && strcmp(chosen[role], "none") != 0) {
            fault_in_line(f, header->line, 0, "%s is \"%.60s\", but no such column can be used",
                          option, chosen[role]);
            return fault_point_at(f, "/%s", option);
        }
        if (column == NO_COLUMN || rival == NO_COLUMN || role == COLUMN_ID) continue;
        return fault_in_line(
            f, header->line, (int)rival + 1,
            "both \"%.60s\" and \"%.60s\" could be the %.*s column; rename one, or choose "
            "with %s=%s",
            csv_cell(header, column), csv_cell(header, rival), (int)strcspn(option, "_"), option,
            option,
            is_coordinate((column_role)role)
                ? ". If a row has two ends, as a stroke or a trip does, a route cannot follow it"
                : "");
    }
    return true;
}
