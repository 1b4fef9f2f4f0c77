/* What the test programs that run on a model share. */
#ifndef VB_TESTS_MODEL_PROGRAMS_H
#define VB_TESTS_MODEL_PROGRAMS_H

#include <string.h>

#include "tests/behaviour/support/traffic.h"

/* For own(). */
#define DESTRUCTOR(name, call)                                                                     \
	static inline int name(void *object)                                                       \
	{                                                                                          \
		return call(object);                                                               \
	}

DESTRUCTOR(end_cq, ibv_destroy_cq)
DESTRUCTOR(end_flow, ibv_destroy_flow)
DESTRUCTOR(end_qp, ibv_destroy_qp)

/* In RTS, and its own peer. */
static inline struct endpoint *new_loop(const struct settings *settings)
{
	struct endpoint *endpoint = new_endpoint(settings);

	bring_up(endpoint, IBV_QPS_RTS);
	return endpoint;
}

static inline void expect_part(const char *sentence, const char *part)
{
	if (!strstr(sentence, part))
		peer_fail("\"%s\" lacks \"%s\"", sentence, part);
}

#define expect_reason(part) PEER_HERE(expect_part(last_explanation(), part))

#endif
