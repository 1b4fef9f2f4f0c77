#include "utils/verbena/status/measures.h"

#include <string.h>

#include "utils/verbena/status/report.h"

const char *const measure_names[MEASURES] = {
	[MEASURE_SENT] = "sent_bytes",	     [MEASURE_RECEIVED] = "received_bytes",
	[MEASURE_OPERATIONS] = "operations", [MEASURE_PACKETS] = "packets",
	[MEASURE_ERRORS] = "errors",	     [MEASURE_RETRIES] = "retries",
	[MEASURE_DROPS] = "drops",
};

static const struct source {
	const char *name;
	enum measure measure;
} sources[] = {
	/* InfiniBand's port counters (IBA 16.1.3.5), in `counters`. */
	{ "port_xmit_data", MEASURE_SENT },
	{ "port_rcv_data", MEASURE_RECEIVED },
	{ "port_xmit_packets", MEASURE_PACKETS },
	{ "port_rcv_packets", MEASURE_PACKETS },
	{ "symbol_error", MEASURE_ERRORS },
	{ "link_error_recovery", MEASURE_ERRORS },
	{ "link_downed", MEASURE_ERRORS },
	{ "port_rcv_errors", MEASURE_ERRORS },
	{ "port_rcv_remote_physical_errors", MEASURE_ERRORS },
	{ "local_link_integrity_errors", MEASURE_ERRORS },
	{ "excessive_buffer_overrun_errors", MEASURE_ERRORS },
	{ "port_xmit_discards", MEASURE_DROPS },
	{ "port_xmit_constraint_errors", MEASURE_DROPS },
	{ "port_rcv_constraint_errors", MEASURE_DROPS },
	{ "port_rcv_switch_relay_errors", MEASURE_DROPS },
	{ "VL15_dropped", MEASURE_DROPS },
	/* mlx5 */
	{ "req_cqe_error", MEASURE_ERRORS },
	{ "resp_cqe_error", MEASURE_ERRORS },
	{ "local_ack_timeout_err", MEASURE_RETRIES },
	{ "packet_seq_err", MEASURE_RETRIES },
	{ "implied_nak_seq_err", MEASURE_RETRIES },
	{ "rnr_nak_retry_err", MEASURE_RETRIES },
	{ "out_of_buffer", MEASURE_DROPS },
	/* rxe */
	{ "sent_pkts", MEASURE_PACKETS },
	{ "rcvd_pkts", MEASURE_PACKETS },
	{ "retry_exceeded_err", MEASURE_ERRORS },
	{ "retry_rnr_exceeded_err", MEASURE_ERRORS },
	{ "send_err", MEASURE_ERRORS },
	{ "completer_retry_err", MEASURE_RETRIES },
	{ "rcvd_rnr_err", MEASURE_RETRIES },
	/* efa and bnxt_re */
	{ "tx_bytes", MEASURE_SENT },
	{ "rx_bytes", MEASURE_RECEIVED },
	{ "tx_pkts", MEASURE_PACKETS },
	{ "rx_pkts", MEASURE_PACKETS },
	{ "rx_drops", MEASURE_DROPS },
};

enum measure measure_of_counter(const char *name)
{
	for (size_t i = 0; i < VB_ARRAY_SIZE(sources); i++) {
		if (!strcmp(name, sources[i].name))
			return sources[i].measure;
	}
	return MEASURES;
}

static struct measures add_up(const struct survey_counters *counters)
{
	struct measures sums = { 0 };

	for (size_t i = 0; i < counters->count; i++) {
		enum measure measure = measure_of_counter(counters->all[i].name);

		if (measure == MEASURES)
			continue;
		sums.known[measure] = true;
		sums.values[measure] += counters->all[i].value;
	}
	return sums;
}

struct measures measures_of_port(const struct survey_port *port)
{
	struct measures sums = add_up(&port->counters), driver = add_up(&port->hw_counters);

	/* Those two are in words of four bytes. */
	sums.values[MEASURE_SENT] *= 4;
	sums.values[MEASURE_RECEIVED] *= 4;
	for (int i = 0; i < MEASURES; i++) {
		/* Traffic may be in both folders, and is the same traffic. */
		if (i >= MEASURE_ERRORS || !sums.known[i])
			sums.values[i] += driver.values[i];
		sums.known[i] |= driver.known[i];
	}
	return sums;
}

struct measures measures_of_traffic(const struct soft_traffic *traffic, bool roce)
{
	struct soft_amount requests = report_requests(traffic);
	uint64_t fetched = traffic->requests[IBV_WC_RDMA_READ].bytes;
	struct measures sums = { .values = {
					 [MEASURE_SENT] = requests.bytes - fetched,
					 [MEASURE_RECEIVED] = traffic->receives.bytes + fetched,
					 [MEASURE_OPERATIONS] =
						 requests.operations + traffic->receives.operations,
					 [MEASURE_ERRORS] = traffic->errors,
					 [MEASURE_RETRIES] = traffic->packets.resent,
					 [MEASURE_DROPS] =
						 traffic->dropped + traffic->packets.discarded,
				 } };

	for (int i = 0; i < MEASURES; i++)
		sums.known[i] = i != MEASURE_PACKETS && (roce || i != MEASURE_RETRIES);
	return sums;
}
