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

struct report_count report_packet_count(const struct soft_traffic *traffic, size_t index)
{
	const struct soft_packets *packets = &traffic->packets;
	const struct report_count counts[REPORT_PACKET_COUNTS] = {
		{ "resent", packets->resent },
		{ "naks", packets->naks },
		{ "timeouts", packets->timeouts },
		{ "duplicates", packets->duplicates },
		{ "out_of_sequence", packets->out_of_sequence },
		{ "discarded", packets->discarded },
	};

	return counts[index];
}
