/* shared_library.h: libraries that few jobs need, loaded when one does. Linking them would slow
 * every start. Fill a struct of function pointers under pthread_once, as lapack.c does. */
#pragma once

#include "core/base/fault.h"

/* `file` is a name such as "libklu.so.1". Its functions are then known to the libraries that are
 * loaded after it. It is never unloaded. */
bool shared_library_load(const char *file, fault *f);
/* From any library that is loaded. NULL, with a fault, if none has it. */
void *shared_library_find(const char *function, fault *f);

// NOLINTBEGIN(bugprone-macro-parentheses): declared names
#define SHARED_FUNCTION(name) __typeof__(name) *name;
#define SHARED_FIND(table, name, f) (table).name = (__typeof__(name) *)shared_library_find(#name, f)
// NOLINTEND(bugprone-macro-parentheses)
