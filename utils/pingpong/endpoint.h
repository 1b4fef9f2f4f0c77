/* The verbs objects of one side. Each function reports its own failure. */
#ifndef VB_UTILS_PINGPONG_ENDPOINT_H
#define VB_UTILS_PINGPONG_ENDPOINT_H

#include "utils/pingpong/buffer.h"
#include "utils/pingpong/lane.h"
#include "utils/pingpong/options.h"

struct endpoint {
	const struct options *options;
	struct ibv_context *context;
	struct ibv_pd *pd;
	/* With -U, `pd` is a parent domain around this one. */
	struct ibv_pd *inner_pd;
	struct buffer buffer;
	/* Only with -e. */
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	/* The same CQ with -t; otherwise NULL. */
	struct ibv_cq_ex *cq_ex;
	/* The bits that count in a timestamp. */
	uint64_t clock_mask;
	/* Each is NULL unless the variant has one. */
	struct ibv_xrcd *xrcd;
	struct ibv_srq *srq;
	/* What the addresses of all lanes have in common. */
	struct address address;
	struct lane *lanes;
	uint32_t open_lanes;
};

#define endpoint_for_each_lane(each, endpoint)                                                     \
	for (struct lane * (each) = (endpoint)->lanes;                                             \
	     (each) != (endpoint)->lanes + (endpoint)->open_lanes; (each)++)

/* Destroys an object unless it is NULL. Is it gone? */
#define RELEASE(verb, object, message) (!(object) || tool_check(verb(object), message))

/* Leaves the QPs in INIT. */
bool endpoint_open(struct endpoint *endpoint, const struct options *options);

/* Also undoes an opening that failed. */
bool endpoint_close(struct endpoint *endpoint);

#endif
