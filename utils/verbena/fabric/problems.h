/* What is wrong with a subnet. */
#ifndef VB_UTILS_VERBENA_FABRIC_PROBLEMS_H
#define VB_UTILS_VERBENA_FABRIC_PROBLEMS_H

#include "utils/verbena/fabric/subnet.h"

/* In the order of the list. */
enum problem_kind {
	PROBLEM_MANAGER,
	PROBLEM_DUPLICATE,
	PROBLEM_SILENT,
	PROBLEM_UNREACHED,
	PROBLEM_INACTIVE,
	PROBLEM_SLOW,
	PROBLEM_ERRORS,
	PROBLEM_KINDS
};

struct problem {
	enum problem_kind kind;
	/* Each is NULL if it is not about one. */
	const struct node *node;
	const struct port *port;
	/* A sentence, with nodes' names as they are. */
	char *text;
};

struct tolerance {
	/* The least count that is an error. A counter at its limit always is. */
	unsigned int errors;
	/* In Gb/s. If not 0, a link that has this is not slow. */
	unsigned int fast_enough;
};

struct problems {
	struct tolerance tolerance;
	struct problem *list;
	size_t count;
};

void problems_find(struct problems *problems, const struct subnet *subnet);
void problems_free(struct problems *problems);

const char *problem_kind_name(enum problem_kind kind);

#endif
