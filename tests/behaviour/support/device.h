/*
 * The device under test, and its objects. Each new_*() fails the test unless it succeeds, and the
 * test's end destroys what is left, newest first, requiring every destruction to succeed.
 */
#ifndef VB_TESTS_DEVICE_H
#define VB_TESTS_DEVICE_H

#include <errno.h>
#include <infiniband/verbs.h>

#include "tests/lib/peer.h"

struct options {
	/* NULL for the first in the list. */
	const char *device;
	uint8_t port;
	/* Negative for no global route header, or for index 0 where the port requires one. */
	int gid_index;
	uint64_t seed;
	/* Divides the tests' repetitions, for a slow device. */
	unsigned divisor;
};

extern struct options options;

/* A number of rounds or messages, after the divisor: at least 1. */
static inline unsigned scaled(unsigned count)
{
	return (count + options.divisor - 1) / options.divisor;
}

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr attr;
	struct ibv_port_attr port;
	union ibv_gid gid;
	uint8_t gid_index;
	bool global;
	size_t mtu;
};

/* Opens the device at a peer's first call. */
const struct device *device(void);
/* Destroys every object and closes the device. The next device() opens it again. */
void device_close(void);
/* In a forked child: abandons what was inherited, so that device() opens a context of its own. */
void device_forget(void);
/* Keeps the objects so far, and makes later ones on a second context. */
void device_open_another(void);
/* Another context, which the caller closes. NULL, with errno, if the device cannot be opened. */
struct ibv_context *device_open(void);

/* Whether no kernel is behind the device. */
bool device_is_software(void);
bool device_is_iwarp(void);
/* Skips the test, for a promise that only the software device makes. */
void require_software_device(const char *promise);

struct ibv_pd *new_pd(void);
struct ibv_comp_channel *new_channel(void);
/* The CQ's cq_context is its own address. */
struct ibv_cq *new_cq(int entries, struct ibv_comp_channel *channel);
struct ibv_srq *new_srq(struct ibv_pd *pd, uint32_t depth, uint32_t sges);
struct ibv_mr *new_mr(struct ibv_pd *pd, void *address, size_t length, int access);
struct ibv_mr *new_mr_at(void *address, size_t length, uint64_t iova, int access);
struct ibv_qp *new_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
/* For ibv_wr_*. Skips the test if the device lacks one of the operations. */
struct ibv_qp *new_built_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, uint64_t send_ops);
struct ibv_ah *new_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
struct ibv_ah *new_ah_from_wc(struct ibv_wc *wc, void *route_header);
/* Zeroed heap memory. */
void *new_memory(size_t size);

/* Adds any other object to those that the test's end destroys. Returns it. */
void *own(void *object, int (*destructor)(void *));
int pd_destructor(void *pd);
int cq_destructor(void *cq);
int srq_destructor(void *srq);
int mr_destructor(void *mr);
int qp_destructor(void *qp);
void destroy(void *object);
/* Returns the destructor's error, after which the object is still owned. */
int try_destroy(void *object);

/* For calls that return 0 or an error, and for those that return an object or NULL. */
void check_error(int error, int expected, const char *call);
void *check_created(void *object, const char *call);
void check_not_created(const void *object, int expected, const char *call);

#define expect_ok(call) PEER_HERE(check_error(call, 0, #call))
#define expect_error(call, expected) PEER_HERE(check_error(call, expected, #call))
#define expect_created(call) PEER_HERE(check_created(call, #call))
#define expect_not_created(call, expected) PEER_HERE(check_not_created(call, expected, #call))

#define destroy(object) PEER_HERE(destroy(object))

bool library_is_ours(void);
/* Verbena's explanations, or "" when the tests run on another libibverbs. */
const char *last_explanation(void);
const char *completion_explanation(const struct ibv_wc *wc);

#endif
