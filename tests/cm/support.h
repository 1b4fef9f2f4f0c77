/*
 * What the connection tests share. They use only the public interface, at the address given on the
 * command line, so they run on whichever device owns that address. Rank 0 is the server.
 */
#ifndef VB_TESTS_CM_SUPPORT_H
#define VB_TESTS_CM_SUPPORT_H

#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbena.h>
#include <rdma/rdma_verbs.h>
#include <stdlib.h>
#include <string.h>

#include "tests/lib/peer.h"

#define SERVER 0
#define CLIENT 1
#define TIMEOUT_MS 2000
#define QUEUE_DEPTH 64
/* The bytes before a datagram's payload. */
#define GRH 40

/* InfiniBand's reject reasons and look-up statuses. */
#define REJECT_NO_LISTENER 8
#define REJECT_CONSUMER 28
#define REJECT_VENDOR_OPTION 35
#define LOOKUP_NO_LISTENER 1
#define LOOKUP_REJECTED 2

union address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

/* This peer's address and the server's, as they were given. They differ only with -H. */
extern const char *host, *server_host;
/* The address of any peer. */
const char *host_of(int rank);

/* An address lives until its thread has made eight more. */
struct sockaddr *address(const char *numeric, uint16_t port);
const char *wildcard(void);
/* Of the same family as `host`, and reserved for documentation. */
const char *remote_host(void);
void assert_address(const struct sockaddr *actual, const char *numeric, uint16_t port);
uint16_t port_of(struct rdma_cm_id *id);

static inline bool is_server(void)
{
	return peer_rank() == SERVER;
}

bool on_soft0(void);
bool on_softroce(void);
bool on_softiwarp(void);
bool in_software(void);
/* Skips the test unless every device is a software one. */
void only_without_kernel_devices(void);
/* The entries of a directory, such as /proc/self/fd. */
int count_entries(const char *directory);
/* These skip the test elsewhere, where the connection manager does as `difference` says. */
void only_in_software(const char *difference);
void only_on_soft0(const char *difference);

void check_success(int result, const char *call);
void check_failure(int result, int error, const char *words, const char *call);
/* The call gives 0. */
#define assert_ok(call) PEER_HERE(check_success(call, #call))
/* The call gives -1 and `error`, and its explanation has `words`. */
#define assert_fails(call, error, words) PEER_HERE(check_failure(call, error, words, #call))
void assert_explained(const char *words);

struct rdma_event_channel *new_channel(void);
struct rdma_cm_id *new_id(struct rdma_event_channel *channel, enum rdma_port_space space);
void set_flag(struct rdma_cm_id *id, int option, int value);
/* Destroys the id, and its QP if it has one. */
void destroy(struct rdma_cm_id *id);

bool has_event(struct rdma_event_channel *channel);
void await_event(struct rdma_event_channel *channel);
/* The status of an event that rejects for that reason. take_event() applies it. */
int reject_status(int reason);
/* The caller acknowledges what these two return. */
struct rdma_cm_event *next_event(struct rdma_event_channel *channel);
struct rdma_cm_event *take_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
				 int status);
/* The next event on the id's channel is for this id. */
void expect_status(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status);
#define expect(id, type) expect_status(id, type, 0)
/* The new id of the next event, a request. */
struct rdma_cm_id *take_request(struct rdma_event_channel *channel);

struct rdma_cm_id *listen_at(struct rdma_event_channel *channel, enum rdma_port_space space,
			     const char *numeric, uint16_t port);
/* An id with its route resolved. */
struct rdma_cm_id *route_to(struct rdma_event_channel *channel, enum rdma_port_space space,
			    const char *numeric, uint16_t port);
/* The server gets a listener at its address, and the client an id with a route to it. */
struct rdma_cm_id *meet(enum rdma_port_space space);
struct ibv_qp_init_attr qp_attr(enum ibv_qp_type type);
/*
 * Names a QP that does not exist, and another each time: the kernel refuses a number it has seen.
 * iWARP needs a real one, so there it names one that is not the id's.
 */
struct rdma_conn_param *without_qp(void);
/* With the id's own CQs. */
void add_qp(struct rdma_cm_id *id);
/* A connected id with a QP, on both sides. */
struct rdma_cm_id *connect_pair(void);
/* Connects two ids of this process, each with a channel of its own. Returns the passive one. */
struct rdma_cm_id *connect_here(struct rdma_cm_id *active, struct rdma_cm_id *listener);

/* The peer has gone. On iWARP, the status tells whether TCP was closed or reset. */
void expect_departure(struct rdma_cm_id *id);
/* What accepting a withdrawn request gives. */
int withdrawn_error(void);
/*
 * The request has a QP, and its client is gone. Whether the accept fails or an event follows
 * depends on when the news of the client arrives.
 */
void accept_in_vain(struct rdma_cm_id *request);

struct ibv_qp_attr query_qp(struct ibv_qp *qp);
struct ibv_wc next_completion(struct ibv_cq *cq);
/* Memory with every right, which lasts until the process exits. */
struct ibv_mr *new_buffer(struct ibv_pd *pd, size_t size);
/* Sends a message each way between two connected peers. */
void exchange(struct rdma_cm_id *id);

/*
 * Private data: `length` bytes of a pattern, and in an event that followed by zeros to `size`.
 * iWARP has no zeros.
 */
const uint8_t *pattern(void);
void assert_private_data(const struct rdma_cm_event *event, size_t length, size_t size);

/* So that a failure names the test's line. */
#ifndef PEER_HELPER
#define assert_address(...) PEER_HERE(assert_address(__VA_ARGS__))
#define assert_explained(...) PEER_HERE(assert_explained(__VA_ARGS__))
#define assert_private_data(...) PEER_HERE(assert_private_data(__VA_ARGS__))
#define await_event(...) PEER_HERE(await_event(__VA_ARGS__))
#define next_event(...) PEER_HERE(next_event(__VA_ARGS__))
#define take_event(...) PEER_HERE(take_event(__VA_ARGS__))
#define expect_status(...) PEER_HERE(expect_status(__VA_ARGS__))
#define take_request(...) PEER_HERE(take_request(__VA_ARGS__))
#define listen_at(...) PEER_HERE(listen_at(__VA_ARGS__))
#define route_to(...) PEER_HERE(route_to(__VA_ARGS__))
#define connect_here(...) PEER_HERE(connect_here(__VA_ARGS__))
#define expect_departure(...) PEER_HERE(expect_departure(__VA_ARGS__))
#define accept_in_vain(...) PEER_HERE(accept_in_vain(__VA_ARGS__))
#define next_completion(...) PEER_HERE(next_completion(__VA_ARGS__))
#define exchange(...) PEER_HERE(exchange(__VA_ARGS__))
#endif

#endif
