/* The variables that the libraries read. */
#ifndef VB_UTILS_VERBENA_VARIABLES_H
#define VB_UTILS_VERBENA_VARIABLES_H

/* Gives a notice for each variable in the environment that seems meant for one of them. */
void variables_tell_of_slips(void);

#endif
