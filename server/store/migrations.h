/* migrations.h: the files of each folder of migrations/, in order and ending in NULL. The Makefile
 * writes them into a C file. */
#pragma once

extern const char *const sqlite_migrations[], *const postgresql_migrations[];
