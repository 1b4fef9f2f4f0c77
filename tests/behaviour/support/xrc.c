#define PEER_HELPER
#include "xrc.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int close_domain(void *domain)
{
	return ibv_close_xrcd(domain);
}

bool device_has_xrc(void)
{
	return device()->attr.device_cap_flags & IBV_DEVICE_XRC;
}

struct ibv_xrcd *try_open_domain(int fd, int oflags)
{
	struct ibv_xrcd_init_attr attr = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd,
					   oflags };

	if (!device_has_xrc())
		peer_skip("the device has no XRC");
	return ibv_open_xrcd(device()->context, &attr);
}

struct ibv_xrcd *(open_domain)(int fd, int oflags)
{
	return own(expect_created(try_open_domain(fd, oflags)), close_domain);
}

struct ibv_xrcd *new_domain(void)
{
	return open_domain(-1, O_CREAT);
}

static int create_file(char path[PATH_MAX])
{
	int fd;

	snprintf(path, PATH_MAX, "%s/xrc-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	fd = mkostemp(path, O_CLOEXEC);
	assert_true(fd >= 0);
	return fd;
}

int new_file(void)
{
	char path[PATH_MAX];
	int fd = create_file(path);

	unlink(path);
	return fd;
}

int new_shared_file(void)
{
	char path[PATH_MAX] = "";
	int fd;

	if (peer_rank() == 0) {
		fd = create_file(path);
		for (int rank = 1; rank < peer_count(); rank++)
			peer_send(rank, path, sizeof(path));
	} else {
		peer_receive(0, path, sizeof(path));
		fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	peer_barrier();
	if (peer_rank() == 0)
		unlink(path);
	assert_true(fd >= 0);
	return fd;
}

struct ibv_srq *new_xrc_srq(struct ibv_xrcd *domain, struct ibv_pd *pd, struct ibv_cq *cq,
			    uint32_t depth, uint32_t sges)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = depth, .max_sge = sges },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.xrcd = domain,
		.cq = cq,
	};

	return own(expect_created(ibv_create_srq_ex(device()->context, &attr)), srq_destructor);
}

struct queue new_queue_on(struct ibv_xrcd *domain, struct ibv_cq *cq)
{
	struct ibv_pd *pd = new_pd();
	struct queue queue = { .cq = cq, .buffer = new_buffer_in(pd, LARGE, FULL_ACCESS) };

	queue.srq = new_xrc_srq(domain, pd, cq, XRC_DEPTH, 1);
	expect_ok(ibv_get_srq_num(queue.srq, &queue.number));
	return queue;
}

struct queue new_queue(struct ibv_xrcd *domain)
{
	return new_queue_on(domain, new_cq(2 * XRC_DEPTH, NULL));
}

struct door door_of(const struct queue *queue)
{
	return (struct door){ remote_of(queue->buffer->mr), queue->number };
}

void offer_part(const struct queue *queue, uint64_t id, struct ibv_sge sge)
{
	struct ibv_recv_wr request = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	expect_ok(ibv_post_srq_recv(queue->srq, &request, &bad));
}

void offer(const struct queue *queue, uint64_t id)
{
	offer_part(queue, id, whole(queue->buffer));
}

static struct endpoint *adopt(struct ibv_qp *qp, const struct settings *settings)
{
	struct endpoint *end = new_memory(sizeof(*end));

	end->settings = *settings;
	end->qp = own(expect_created(qp), qp_destructor);
	/* Just short of the wrap. */
	end->self = (struct address){ device()->gid, qp->qp_num, 0xfffff0, device()->port.lid };
	return end;
}

struct endpoint *new_sender(const struct settings *settings)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_SEND,
		.send_cq = settings->send_cq ?: new_cq(4 * settings->depth, NULL),
		.cap = { .max_send_wr = settings->depth,
			 .max_send_sge = settings->sges,
			 .max_inline_data = settings->max_inline },
		.sq_sig_all = settings->signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = device()->pd,
		.send_ops_flags = settings->send_ops,
	};
	struct endpoint *end;

	if (settings->send_ops) {
		skip_if_differs(NO_BUILDERS);
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	}
	end = adopt(ibv_create_qp_ex(device()->context, &attr), settings);
	end->send_cq = attr.send_cq;
	if (settings->send_ops)
		end->builder = expect_created(ibv_qp_to_qp_ex(end->qp));
	return end;
}

struct endpoint *new_target(struct ibv_xrcd *domain, const struct settings *settings)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = domain,
	};

	return adopt(ibv_create_qp_ex(device()->context, &attr), settings);
}

struct ibv_qp *try_open_target(struct ibv_xrcd *domain, uint32_t qp_num)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = qp_num,
		.xrcd = domain,
		.qp_type = IBV_QPT_XRC_RECV,
	};

	return ibv_open_qp(device()->context, &attr);
}

struct endpoint *(open_target)(struct ibv_xrcd *domain, uint32_t qp_num)
{
	struct endpoint *end;

	skip_if_differs(AN_OPENED_QP_CANNOT_BE_DESTROYED);
	end = adopt(try_open_target(domain, qp_num), XRC());
	assert_int_equal(end->qp->qp_num, qp_num);
	return end;
}

/* Each end takes RC's attributes, and ignores those of the other half. */
void(connect_end)(struct endpoint *end, struct address other)
{
	bool sends = end->qp->qp_type == IBV_QPT_XRC_SEND;

	end->peer = other;
	for (int state = IBV_QPS_INIT; state <= (sends ? IBV_QPS_RTS : IBV_QPS_RTR); state++) {
		struct ibv_qp_attr attr = attributes_for(end, state);

		expect_ok(ibv_modify_qp(end->qp, &attr, required_mask(IBV_QPT_RC, state)));
	}
}

struct link new_link(const struct settings *settings)
{
	struct link link = { .domain = new_domain() };

	link.sender = new_sender(settings);
	link.target = new_target(link.domain, settings);
	connect_end(link.sender, link.target->self);
	connect_end(link.target, link.sender->self);
	return link;
}

void(post_to)(const struct endpoint *sender, uint32_t srq_num, struct work *work)
{
	work->srq_num = srq_num;
	expect_ok(try_post(sender, work));
}

void(expect_result)(const struct endpoint *sender, uint32_t srq_num, struct work *work,
		    enum ibv_wc_status status)
{
	post_to(sender, srq_num, work);
	expect_send_status(sender, work->id, status);
}

struct party new_party(const struct settings *settings)
{
	struct party party = { .file = new_shared_file() };

	party.domain = open_domain(party.file, O_CREAT);
	if (peer_rank() == SENDER) {
		destroy(party.domain);
		party.domain = NULL;
		party.end = new_sender(settings);
		meet(party.end, CREATOR);
		party.target_num = party.end->peer.qp_num;
		peer_send(OTHER, &party.target_num, sizeof(party.target_num));
		for (int rank = CREATOR; rank <= OTHER; rank++)
			peer_receive(rank, &party.doors[rank], sizeof(party.doors[rank]));
	} else {
		party.queue = new_queue(party.domain);
		if (peer_rank() == CREATOR) {
			party.end = new_target(party.domain, settings);
			party.target_num = party.end->qp->qp_num;
			meet(party.end, SENDER);
		} else {
			peer_receive(SENDER, &party.target_num, sizeof(party.target_num));
		}
		party.doors[peer_rank()] = door_of(&party.queue);
		peer_send(SENDER, &party.doors[peer_rank()], sizeof(party.doors[0]));
	}
	if (party.end)
		connect_end(party.end, party.end->peer);
	peer_barrier();
	return party;
}

void(party_deliver)(const struct party *party, int rank, size_t size)
{
	if (peer_rank() == SENDER) {
		struct buffer *out = new_pattern_buffer(size, PATTERN(rank));

		peer_wait(rank);
		expect_result(party->end, party->doors[rank].number,
			      WORK(IBV_WR_SEND, .local = whole(out)), IBV_WC_SUCCESS);
	} else if (peer_rank() == rank) {
		struct ibv_wc wc;

		fill_blank(party->queue.buffer->bytes, size);
		offer(&party->queue, size);
		peer_wake(SENDER);
		wc = expect_completion(party->queue.cq, size, IBV_WC_SUCCESS);
		assert_int_equal(wc.byte_len, size);
		assert_int_equal(wc.qp_num, party->target_num);
		expect_pattern(party->queue.buffer->bytes, size, PATTERN(rank));
	}
}
