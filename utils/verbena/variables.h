/* The variables that the libraries read. */
#ifndef VB_UTILS_VERBENA_VARIABLES_H
#define VB_UTILS_VERBENA_VARIABLES_H

#include <stdbool.h>

/* Gives a notice for each variable in the environment that seems meant for one of them. */
void variables_tell_of_slips(void);

/* Complains if the variable is set, and to none of the choices. */
bool variables_check_choice(const char *name, const char *const *choices);

/* For a command that reads VERBENA_DEVICES without the library. Complains of each bad item. */
bool variables_check_devices(void);

#endif
