/* XRC domains, their SRQs, and the two halves of a connection. */
#ifndef VB_TESTS_XRC_H
#define VB_TESTS_XRC_H

#include <fcntl.h>

#include "traffic.h"

#define XRC(...) SETTINGS(IBV_QPT_XRC_SEND, __VA_ARGS__)
#define XRC_DEPTH 64

/* An SRQ with a PD of its own, which is the one that a request's keys must be in. */
struct queue {
	struct ibv_srq *srq;
	struct ibv_cq *cq;
	/* LARGE bytes. */
	struct buffer *buffer;
	uint32_t number;
};

/* What a sender needs to know of a queue. */
struct door {
	struct remote remote;
	uint64_t number;
};

struct link {
	struct ibv_xrcd *domain;
	struct endpoint *sender, *target;
};

bool device_has_xrc(void);
/* NULL with errno. Skips the test if the device has no XRC. */
struct ibv_xrcd *try_open_domain(int fd, int oflags);
struct ibv_xrcd *open_domain(int fd, int oflags);
struct ibv_xrcd *new_domain(void);
/* An empty file of this peer's; and one that every peer opens together. */
int new_file(void);
int new_shared_file(void);

struct ibv_srq *new_xrc_srq(struct ibv_xrcd *domain, struct ibv_pd *pd, struct ibv_cq *cq,
			    uint32_t depth, uint32_t sges);
struct queue new_queue_on(struct ibv_xrcd *domain, struct ibv_cq *cq);
struct queue new_queue(struct ibv_xrcd *domain);
struct door door_of(const struct queue *queue);
/* Posts a receive, for the whole buffer or for that SGE. */
void offer(const struct queue *queue, uint64_t id);
void offer_part(const struct queue *queue, uint64_t id, struct ibv_sge sge);

/* In RESET. */
struct endpoint *new_sender(const struct settings *settings);
struct endpoint *new_target(struct ibv_xrcd *domain, const struct settings *settings);
/* NULL with errno. */
struct ibv_qp *try_open_target(struct ibv_xrcd *domain, uint32_t qp_num);
struct endpoint *open_target(struct ibv_xrcd *domain, uint32_t qp_num);
/* To RTS, or a target to RTR. */
void connect_end(struct endpoint *end, struct address other);
/* Both ends here, in a domain of their own. */
struct link new_link(const struct settings *settings);

/* Posts a request that names that SRQ; and also waits for its status. */
void post_to(const struct endpoint *sender, uint32_t srq_num, struct work *work);
void expect_result(const struct endpoint *sender, uint32_t srq_num, struct work *work,
		   enum ibv_wc_status status);

#define open_domain(...) PEER_HERE(open_domain(__VA_ARGS__))
#define open_target(...) PEER_HERE(open_target(__VA_ARGS__))
#define connect_end(...) PEER_HERE(connect_end(__VA_ARGS__))
#define post_to(...) PEER_HERE(post_to(__VA_ARGS__))
#define expect_result(...) PEER_HERE(expect_result(__VA_ARGS__))

/* The peers of a test in which one target feeds several processes. */
enum {
	SENDER,
	CREATOR,
	OTHER
};

struct party {
	int file;
	/* The sender has only its `end` and `doors`, which are by rank. */
	struct ibv_xrcd *domain;
	struct queue queue;
	/* The other has none until it opens the target. */
	struct endpoint *end;
	uint32_t target_num;
	struct door doors[3];
};

/* All three call these. */
struct party new_party(const struct settings *settings);
/* A send to that peer's SRQ, checked at both ends. Only the two need to call it. */
void party_deliver(const struct party *party, int rank, size_t size);

#define party_deliver(...) PEER_HERE(party_deliver(__VA_ARGS__))

#endif
