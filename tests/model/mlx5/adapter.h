/*
 * The mlx5 kernel driver and a ConnectX adapter.
 *
 * MODEL_MLX5 may list the ways in which they are older than the default:
 *
 *   static-uars    the kernel has no UAR object, so pages come from mmap commands alone
 *   cqe-v0         a completion names its queue by number, with no user index
 *   no-blueflame   the processor has no write-combining
 *   inline-l2      a raw frame's Ethernet header has to be inside its descriptor
 */
#ifndef VB_TESTS_MODEL_MLX5_ADAPTER_H
#define VB_TESTS_MODEL_MLX5_ADAPTER_H

#include <endian.h>
#include <errno.h>
#include <rdma/mlx5-abi.h>
#include <stdlib.h>
#include <string.h>

#include "../model.h"
#include "layout.h"

#define MAX_QUEUE 32768
#define MAX_CQ (1 << 22)
#define MAX_SEND_SIZE 1024
#define MAX_RECEIVE_SIZE 512

#define REGISTERS_PER_UAR 2
#define REGISTER_SIZE 512
/* A register is two buffers, which a program uses in turn. */
#define BUFFER_WORDS (REGISTER_SIZE / 2 / 8)
#define BUFFERS_PER_UAR (2 * REGISTERS_PER_UAR)
#define MAX_STATIC_REGISTERS 512
#define DYNAMIC_REGISTERS 1024

/* The last word that was heard at each place in a buffer, and in which scan. */
struct echo {
	uint64_t word[BUFFER_WORDS], scan[BUFFER_WORDS];
};

/* A page of doorbells. */
struct uar {
	struct vb_list node;
	struct context *context;
	uint32_t number;
	/* Made by the UAR object's method, and not yet destroyed. */
	bool is_object;
	int fd;
	uint64_t *page;
	struct vb_list send_queues, cqs;
	uint64_t scan;
	struct echo echoes[BUFFERS_PER_UAR];
	/* How many of its queues have posted, and whether two of those may have met. */
	unsigned posters;
	bool contended;
};

struct adapter_context {
	uint8_t cqe_version;
	/* The library makes every UAR itself, as an object. The rest is for one that does not. */
	bool uar_objects;
	bool has_register_classes;
	uint32_t static_registers, low_latency_registers;
	uint32_t register_users[MAX_STATIC_REGISTERS];
	/* The static pages, then those that mmap allocates. */
	struct uar *pages[(MAX_STATIC_REGISTERS + DYNAMIC_REGISTERS) / REGISTERS_PER_UAR];
};

/* A send descriptor, as it was when the doorbell record first covered it. */
struct wqe {
	struct vb_list node;
	/* Counts descriptors from 1. `scan` is the UAR's when this one was fetched. */
	uint64_t serial, scan;
	uint16_t index;
	uint32_t size, blocks;
	uint64_t words[];
};

struct send_queue {
	struct qp *qp;
	/* On the UAR's list, if there is a ring. */
	struct vb_list node;
	struct uar *uar;
	uint64_t ring, record;
	uint32_t blocks;
	/* Counters of blocks: the program may reuse those before `released`. */
	uint16_t fetched, released;
	/* The serial of the last descriptor fetched. */
	uint64_t posted;
	/* Oldest first. One stays until it has completed and no doorbell can still name it. */
	struct vb_list wqes;
	struct wqe *next;
	bool needs_fence;
};

struct receive_queue {
	uint64_t ring, record;
	uint32_t count, stride;
	uint16_t posted, taken;
};

struct adapter_qp {
	struct send_queue send;
	struct receive_queue receive;
	uint32_t user_index;
	/* The static register that the kernel chose, or -1. */
	int static_register;
	bool scatters_receives, scatters_responses;
};

struct adapter_srq {
	struct receive_queue queue;
	uint32_t head, user_index;
};

struct adapter_cq {
	struct cq *cq;
	struct vb_list node;
	struct uar *uar;
	uint64_t ring, record;
	uint32_t count, stride;
	/* `solicited` is what `produced` was just after the last solicited completion. */
	uint32_t produced, consumed, solicited;
	uint32_t events;
	/* What its record says while it has never been armed. */
	uint32_t never_armed;
	enum {
		UNARMED,
		ARMED_SOLICITED,
		ARMED
	} arming;
};

/* device.c */
bool adapter_is(const char *variant);
/* Copies driver data in, with zeros for what is missing. False if an unknown tail is not zero. */
bool udata_take(const struct udata *udata, void *to, size_t size);
void udata_give(struct udata *udata, const void *from, size_t size);
/* What pinning a ring or a doorbell record would return. */
int check_memory(const struct context *context, uint64_t address, uint64_t size, unsigned align);
int take_user_index(const struct context *context, uint32_t given, uint32_t *index);
uint32_t power_of_two_from(uint32_t least);

/* clock.c */
int clock_page(bool info);
void clock_tick(void);

/* uar.c */
extern struct vb_list mlx5_uars;
int uars_open(struct context *context, const struct mlx5_ib_alloc_ucontext_req_v2 *request);
void uars_close(struct context *context);
int uar_map(struct context *context, unsigned command, unsigned index, int *fd);
int uar_call(struct context *context, uint16_t object, uint16_t id, struct method *method);
struct uar *uar_find(const struct context *context, uint32_t number);
int uar_take_register(struct adapter_context *own);

/* doorbell.c */
void doorbells_clear(struct uar *uar);
void doorbells_listen(void);
/* Before a send queue is reset or destroyed. */
void doorbells_settle(struct send_queue *queue);

/* send_queue.c */
bool send_queue_fetch(struct send_queue *queue);
bool send_queue_may_ring(const struct send_queue *queue, const struct wqe *wqe);
const struct wqe *send_queue_complete(struct send_queue *queue, uint64_t serial);
void send_queue_reset(struct send_queue *queue);
bool send_queue_next(struct qp *qp, struct request *request);

/* wqe.c */
void wqe_decode(const struct qp *qp, const struct wqe *wqe, struct request *request, bool traced);
struct ibv_sge pointer_decode(const struct pointer_segment *segment);

/* qp.c */
int mlx5_create_qp(struct qp *qp, struct udata *udata);
int mlx5_modify_qp(struct qp *qp, enum ibv_qp_state before, int mask, struct udata *udata);
void mlx5_destroy_qp(struct qp *qp);

/* dc.c */
int dc_choose_type(struct qp *qp, const struct mlx5_ib_create_qp *request);
int dc_modify(struct qp *qp, enum ibv_qp_state before, int mask, struct udata *udata);

/* receive.c */
bool mlx5_next_receive(struct qp *qp, struct receive *receive);
int mlx5_create_srq(struct srq *srq, struct udata *udata);
void mlx5_destroy_srq(struct srq *srq);
bool mlx5_next_shared_receive(struct srq *srq, struct receive *receive);
uint32_t mlx5_shared_receives(struct srq *srq);

/* cq.c */
int mlx5_create_cq(struct cq *cq, struct udata *udata);
int mlx5_resize_cq(struct cq *cq, uint32_t entries, struct udata *udata);
void mlx5_destroy_cq(struct cq *cq);
void cq_hear_doorbell(struct uar *uar, uint32_t command, uint32_t number);
bool cq_has_room(struct adapter_cq *own);
void cq_push(struct adapter_cq *own, struct wide_cqe *entry, bool solicited);

/* cqe.c */
bool mlx5_takes_payload(struct qp *qp, struct cq *cq, uint32_t length);
bool mlx5_complete(struct cq *cq, const struct completion *completion);

#endif
