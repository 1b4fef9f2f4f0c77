/* The verbs that several scenarios need, as steps. */
#ifndef VB_TESTS_SCARCITY_ENDS_H
#define VB_TESTS_SCARCITY_ENDS_H

#include <netinet/in.h>

#include "trial.h"

#define LARGEST ((size_t)(2 << 20) + 5)
#define ALL_ACCESS                                                                                 \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |               \
	 IBV_ACCESS_REMOTE_ATOMIC)
#define QKEY 0x11223344
#define DEPTH 32

extern const char *device_name;
extern uint8_t gid_index;

/* What one end tells the other. */
struct card {
	union ibv_gid gid;
	uint64_t address;
	uint32_t rkey, qp_num, srq_num;
	uint16_t lid;
};

struct end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	/* If set, a completion is awaited through it. */
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	char *bytes;
	struct card peer;
};

/* Random bytes, of which LARGEST follow any of the first 256. */
void make_pattern(void);
const char *pattern(uint8_t variant);

struct ibv_context *open_device(void);
/* With a PD. */
struct end open_end(void);
void add_cq(struct end *end, bool with_channel);
int destroy_cq_ex(struct ibv_cq_ex *cq);
void add_memory(struct end *end, size_t size);
void add_shared_memory(struct end *end, size_t size);
struct ibv_qp_init_attr qp_attributes(const struct end *end, enum ibv_qp_type type);
void add_qp(struct end *end, enum ibv_qp_type type);

struct card card_of(const struct end *end);
void trade_cards(struct end *end);
struct ibv_ah_attr path_to(const struct card *card);
/* To RTS, or an XRC target to RTR. */
void bring_up(const struct end *end);

void post_receive(const struct end *end, size_t offset, size_t size);
/* False if there is none yet. An error gives up. */
bool take_completion(const struct end *end, struct ibv_wc *wc);
struct ibv_wc await_completion(const struct end *end);

/* Rank 0 does each kind of reliable operation with that many bytes, and both check them. */
void exchange(const struct end *end, size_t size);
/* Rank 0 sends until rank 1 has one. `ah` is NULL for UC. */
void deliver_unreliably(const struct end *end, struct ibv_ah *ah, uint32_t qkey, size_t size);
/* A QP with an SRQ that enters ERR has an event, which no shortage may lose. */
void raise_event(const struct end *end);

/* That rank's address, without a port. */
struct sockaddr_in address_of(int of_rank);
bool is_readable(int fd);

#endif
