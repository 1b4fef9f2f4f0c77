/* A preloaded library that holds up a program's calls to librdmacm. */
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <unistd.h>

static void wait_as_told(const char *variable)
{
	const char *delay_ms = getenv(variable);

	if (delay_ms)
		usleep(strtoul(delay_ms, NULL, 10) * 1000);
}

/*
 * With rdma_cm, perftest connects twice, and its client does not wait for its server to listen for
 * the second time. A server under emulation would lose that race every time.
 */
int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	typeof(rdma_resolve_route) *real = dlsym(RTLD_NEXT, "rdma_resolve_route");
	static unsigned calls;

	if (calls++)
		wait_as_told("LATE_ROUTE_MS");
	return real(id, timeout_ms);
}

/*
 * siw fails a send that it has transmitted whole if the peer's FIN comes before its own call to TCP
 * returns. Under emulation, we can answer and leave in that time.
 */
int rdma_disconnect(struct rdma_cm_id *id)
{
	typeof(rdma_disconnect) *real = dlsym(RTLD_NEXT, "rdma_disconnect");

	wait_as_told("LATE_DISCONNECT_MS");
	return real(id);
}

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	typeof(rdma_accept) *real = dlsym(RTLD_NEXT, "rdma_accept");

	wait_as_told("LATE_ACCEPT_MS");
	return real(id, param);
}
