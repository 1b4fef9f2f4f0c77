/* Completion events and asynchronous events. What these functions get, they acknowledge. */
#ifndef VB_TESTS_EVENTS_H
#define VB_TESTS_EVENTS_H

#include "work.h"

bool is_readable(int fd, int within_ms);
void make_non_blocking(int fd);

void arm(struct ibv_cq *cq);
/* Sleeps on the descriptor, with no verbs call, and returns the CQ of the next event. */
struct ibv_cq *next_cq_event(struct ibv_comp_channel *channel);
void expect_no_cq_event(struct ibv_comp_channel *channel);
/* The next completion, which must be a success. It may leave the CQ armed. */
struct ibv_wc sleep_for_completion(struct ibv_cq *cq);

struct ibv_async_event next_async_event(void);
/* Passes over the events of other objects. */
enum ibv_event_type next_event_of(const struct ibv_qp *qp);
/* `element` is the QP, CQ or SRQ that the event is about. */
void expect_async_event(enum ibv_event_type type, const void *element);
void expect_no_async_event(void);
/* The event of a responder that has refused a request, and has no receive to report it with. */
void expect_rejection_event(enum ibv_event_type type, const struct endpoint *responder);

/* What tells an iWARP requester of that refusal, if its request has already completed. */
enum ibv_event_type event_for_refusal(enum ibv_wc_status status);

/* Requires that destroying `object` waits until acknowledge(argument), and then succeeds. */
void expect_destruction_to_wait(void *object, void (*acknowledge)(void *), void *argument);

#define next_cq_event(channel) PEER_HERE(next_cq_event(channel))
#define expect_no_cq_event(channel) PEER_HERE(expect_no_cq_event(channel))
#define sleep_for_completion(cq) PEER_HERE(sleep_for_completion(cq))
#define next_async_event() PEER_HERE(next_async_event())
#define expect_async_event(...) PEER_HERE(expect_async_event(__VA_ARGS__))
#define expect_rejection_event(...) PEER_HERE(expect_rejection_event(__VA_ARGS__))
#define expect_no_async_event() PEER_HERE(expect_no_async_event())

#endif
