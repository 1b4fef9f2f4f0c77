/* A local InfiniBand port, through libibumad: all of discovery's I/O. Failures go to stderr. */
#ifndef VB_UTILS_VERBENA_FABRIC_CHANNEL_H
#define VB_UTILS_VERBENA_FABRIC_CHANNEL_H

#include <infiniband/umad.h>

#include "utils/verbena/fabric/discovery.h"

#define CHANNEL_ANY_PORT (-1)

struct channel {
	char device[UMAD_CA_NAME_LEN];
	int port, pkey_index;
	int id, subnet_agent, performance_agent;
};

/* `device` may be NULL. Of the ports that fit, an active one wins over one that is only up. */
bool channel_open(struct channel *channel, const char *device, int port);
void channel_close(struct channel *channel);

/* Carries the discovery's MADs until it is done. */
bool channel_run(const struct channel *channel, struct discovery *discovery);

#endif
