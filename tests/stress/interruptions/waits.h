/* Each call of libibverbs and librdmacm that blocks, in a form that one test can drive. */
#ifndef VB_TESTS_WAITS_H
#define VB_TESTS_WAITS_H

#include "side.h"

struct wait {
	void (*prepare)(void);
	/* Blocks until after release(). Returns 0, having checked the result, or an errno. */
	int (*call)(void);
	void (*release)(void);
	/* What gets the result once the call has been cut short, if not the same call. */
	int (*resume)(void);
	/* It waits for an acknowledgement, and heeds neither signals nor cancellation. */
	bool steadfast;
};

extern const struct wait cq_event, async_event, cm_event, request, connection, acceptance, receipt,
	delivery, cq_destruction, qp_destruction, id_destruction, id_migration;

/* Destroys what prepare() and release() made. */
void wait_finish(void);

#endif
