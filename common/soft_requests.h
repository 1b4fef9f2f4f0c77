/*
 * The software devices that VERBENA_DEVICES asks for, for those who must know without asking the
 * library. Mistakes in it are the library's to report. All of this may run in a signal handler.
 */
#ifndef VB_COMMON_SOFT_REQUESTS_H
#define VB_COMMON_SOFT_REQUESTS_H

#include "common/words.h"

/* One item of VERBENA_DEVICES: KIND or KIND:ARGUMENT. */
struct vb_device_request {
	struct vb_span whole, kind, argument;
};

/* Takes the next item off `list`. False at the end. */
bool vb_device_request_next(struct vb_span *list, struct vb_device_request *request);

struct vb_soft_request {
	/* Otherwise it is iWARP. */
	bool roce;
	/* As in softroceN. */
	unsigned int number;
	/* As long as an alternative name may be. */
	char interface[128];
};

bool vb_soft_local_requested(void);

/* The network devices in order, each once under its first name. False past the last. */
bool vb_soft_network_request(unsigned int index, struct vb_soft_request *request);

/* Of every kind. */
unsigned int vb_soft_requests_count(void);

static inline const char *vb_soft_kind_name(bool roce)
{
	return roce ? "roce" : "iwarp";
}

#endif
