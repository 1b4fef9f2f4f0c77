/* What the doctor has to say, in the order in which it is printed. */
#ifndef VB_UTILS_VERBENA_DOCTOR_FINDINGS_H
#define VB_UTILS_VERBENA_DOCTOR_FINDINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "common/compiler.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE,
	/* It works, and could be faster. */
	VERDICT_SLOW,
	/* Some programs will fail. */
	VERDICT_WARNING,
	VERDICT_PROBLEM,
	VERDICTS
};

struct fix {
	/* The remark may be NULL. */
	char *command, *remark;
	struct fix *next;
};

struct finding {
	/* Findings on one subject are adjacent. It is "host", "peer" or a device's name. */
	char *subject;
	const char *check;
	enum verdict verdict;
	char *text;
	struct fix *fixes;
	struct finding *next;
};

/* A device that reaches the peer. */
struct path {
	const char *device;
	uint32_t port;
	/* -1 where only rdma_cm connects. */
	int gid_index;
	char interface[16], source[46];
	struct path *next;
};

struct findings {
	struct finding *first, *last;
	unsigned int counts[VERDICTS];
	/* That of the findings to come. */
	const char *subject;
	/* As typed, or NULL. */
	const char *peer;
	struct path *paths;
};

void finding_add(struct findings *findings, enum verdict verdict, const char *check,
		 const char *format, ...) VB_PRINTF(4, 5);

/* Gives the latest finding a shell command. Of several, the remarks say which applies. */
void finding_fix(struct findings *findings, const char *remark, const char *format, ...)
	VB_PRINTF(3, 4);

void findings_free(struct findings *findings);

void findings_print_text(const struct findings *findings);
void findings_print_json(const struct findings *findings);

#endif
