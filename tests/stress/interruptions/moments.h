/*
 * Stops a thread inside the libraries while another acts. A moment is a call of pthread_mutex_init,
 * pthread_mutex_unlock, fcntl or close, all of which this program defines.
 */
#ifndef VB_TESTS_MOMENTS_H
#define VB_TESTS_MOMENTS_H

#include <stdbool.h>

/*
 * From now on, a second thread calls `act` at one in `stride` of the calling thread's moments,
 * starting with moment `first`. The libraries may hold `act` up until the caller is done, so the
 * caller goes on after a short wait; and its moments then do not count until `act` has returned.
 */
void moments_start(void (*act)(void), unsigned first, unsigned stride);
/* For `act`: the caller may go on, and waits at its next moment for `act` to return. */
void moments_resume(void);
/* Waits for `act` to return. */
void moments_settle(void);
/* Returns how often it has been called. */
unsigned moments_stop(void);

#endif
