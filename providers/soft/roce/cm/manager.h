/* The shell around the state machine: one manager for each RoCE device. All under the lock. */
#ifndef VB_SOFT_ROCE_CM_MANAGER_H
#define VB_SOFT_ROCE_CM_MANAGER_H

#include "providers/soft/device.h"
#include "providers/soft/local/cm/endpoint.h"
#include "providers/soft/roce/cm/machine.h"

/* Made at first use and never freed, since endpoints outlive a fork. */
struct roce_manager {
	struct roce_manager *next;
	struct soft_device *device;
	/* The rest is valid only while this is set. */
	bool started;
	bool has_traces;
	struct cm_ports ports;
	struct ibcm machine;
	struct soft_timer timer;
};

struct roce_endpoint {
	struct cm_endpoint common;
	struct roce_manager *manager;
	/* While it owns one. */
	struct ibcm_connection *connection;
	/* What the request said, or 0 before there is one. */
	uint8_t mtu;
	uint8_t ack_timeout;
};

static inline struct roce_endpoint *roce_endpoint_of(struct cm_endpoint *common)
{
	return vb_container_of(common, struct roce_endpoint, common);
}

static inline struct roce_manager *roce_manager_of(struct ibcm *machine)
{
	return vb_container_of(machine, struct roce_manager, machine);
}

/* manager.c */
extern struct roce_manager *roce_managers;
/* NULL for want of memory. */
struct roce_manager *roce_manager_get(struct soft_device *device);
/* Joins the port, if need be. A failure is explained. */
int roce_manager_start(struct roce_manager *manager);
/* These two go around calls of the machine. */
struct ibcm *roce_manager_begin(struct roce_manager *manager);
void roce_manager_end(struct roce_manager *manager);

/* A MAD in the mail. */
struct roce_parcel {
	uint64_t port_identity;
	struct roce_path path;
	uint8_t mad[ROCE_MAD_BYTES];
};

/* dispatch.c */
int roce_manager_send(struct ibcm *machine, const struct roce_path *path,
		      const struct ibcm_message *message);
/* Where a request is bound for. False if its service id is not one of rdma_cm's. */
bool roce_manager_target(const struct roce_manager *manager, const struct roce_path *path,
			 uint64_t service, uint8_t *space, union vb_cm_address *address);
extern const struct cm_mail_user roce_mail_user;

/* parting.c. Once this has succeeded, exit() ends the process's connections. */
int roce_parting_start(void);
void roce_parting_stop(void);
/* A connection may have ended. */
void roce_parting_review(void);

/* exchange.c */
extern const struct cm_exchange roce_exchange;
extern const struct ibcm_ops roce_machine_ops;

/* news.c */
void roce_endpoint_report(struct ibcm_connection *connection, const struct ibcm_news *news);

#endif
