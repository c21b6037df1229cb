/* version.h: the version of the program. */
#pragma once

#define ANNEALD_VERSION "0.2.0"
