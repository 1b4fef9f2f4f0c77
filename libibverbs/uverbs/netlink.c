#include "libibverbs/uverbs/netlink.h"

#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

#include "common/compiler.h"

struct exchange {
	vb_netlink_reader *reader;
	void *result;
	int error;
	bool over;
};

/* The kernel picks the port: libnl would do it under a lock that a forked child could inherit. */
int vb_netlink_open(int protocol, struct nl_sock **sock)
{
	struct sockaddr_nl any = { .nl_family = AF_NETLINK };
	int error = vb_libnl_load();
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);

	*sock = NULL;
	if (fd < 0)
		return errno;
	if (error) {
		close(fd);
		return error;
	}
	if (bind(fd, (struct sockaddr *)&any, sizeof(any)))
		error = errno;
	else if (!(*sock = vb_libnl->nl_socket_alloc()))
		error = ENOMEM;
	else if (vb_libnl->nl_socket_set_fd(*sock, protocol, fd))
		error = EPROTO;
	if (error) {
		vb_libnl->nl_socket_free(*sock);
		*sock = NULL;
		close(fd);
		return error;
	}
	vb_libnl->nl_socket_enable_msg_peek(*sock);
	return 0;
}

/* After a failure the remaining replies are still read, so that the socket stays in step. */
static int on_reply(struct nl_msg *reply, void *argument)
{
	struct exchange *exchange = argument;

	if (!exchange->error)
		exchange->error = exchange->reader(vb_libnl->nlmsg_hdr(reply), exchange->result);
	return NL_OK;
}

static int on_end(struct nl_msg *reply VB_UNUSED, void *argument)
{
	struct exchange *exchange = argument;

	exchange->over = true;
	return NL_STOP;
}

static int on_refusal(struct sockaddr_nl *from VB_UNUSED, struct nlmsgerr *refusal, void *argument)
{
	struct exchange *exchange = argument;

	exchange->error = -refusal->error;
	exchange->over = true;
	return NL_STOP;
}

int vb_netlink_ask(struct nl_sock *sock, struct nl_msg *request, vb_netlink_reader *reader,
		   void *result)
{
	struct exchange exchange = { .reader = reader, .result = result };
	struct nl_cb *callbacks = request ? vb_libnl->nl_cb_alloc(NL_CB_DEFAULT) : NULL;
	int status;

	if (!callbacks) {
		vb_libnl->nlmsg_free(request);
		return ENOMEM;
	}
	vb_libnl->nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_reply, &exchange);
	vb_libnl->nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, on_end, &exchange);
	vb_libnl->nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_end, &exchange);
	vb_libnl->nl_cb_err(callbacks, NL_CB_CUSTOM, on_refusal, &exchange);
	status = vb_libnl->nl_send_auto(sock, request);
	while (status >= 0 && !exchange.over)
		status = vb_libnl->nl_recvmsgs(sock, callbacks);
	vb_libnl->nl_cb_put(callbacks);
	vb_libnl->nlmsg_free(request);
	if (exchange.over)
		return exchange.error;
	return status == -NLE_NOMEM ? ENOMEM : EPROTO;
}
