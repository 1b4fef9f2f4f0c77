#include "utils/verbena/status/report.h"

const char *const report_request_names[SOFT_REQUEST_KINDS] = {
	[IBV_WC_SEND] = "send",
	[IBV_WC_RDMA_WRITE] = "write",
	[IBV_WC_RDMA_READ] = "read",
	[IBV_WC_COMP_SWAP] = "compare_swap",
	[IBV_WC_FETCH_ADD] = "fetch_add",
	[IBV_WC_BIND_MW] = "bind_window",
	[IBV_WC_LOCAL_INV] = "invalidate",
	[IBV_WC_FLUSH] = "flush",
	[IBV_WC_ATOMIC_WRITE] = "atomic_write",
};

struct soft_amount report_requests(const struct soft_traffic *traffic)
{
	struct soft_amount sum = { 0 };

	for (size_t i = 0; i < SOFT_REQUEST_KINDS; i++) {
		sum.operations += traffic->requests[i].operations;
		sum.bytes += traffic->requests[i].bytes;
	}
	return sum;
}
