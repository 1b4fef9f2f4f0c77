/* The commands of the write format, which come by write() or inside an ioctl. */
#include "tests/model/kernel/kernel.h"

/* More than any request or response. */
#define ROOM 512
#define EXTENDED IB_USER_VERBS_CMD_FLAG_EXTENDED

struct command {
	uint32_t number;
	handler *run;
	/* A plain command's sizes are exact, and an extended one's are the least. */
	size_t request_size, response_size;
	/* The handler takes the extended request, which lacks the pointer to the response. */
	bool as_extended;
};

#define SIZE(name) sizeof(struct ib_uverbs_##name)
#define TELL(NAME, run, name) IB_USER_VERBS_CMD_##NAME, run, SIZE(name), 0
#define ASK(NAME, run, name) IB_USER_VERBS_CMD_##NAME, run, SIZE(name), SIZE(name##_resp)
#define EX(NAME) (EXTENDED | IB_USER_VERBS_EX_CMD_##NAME)

static const struct command commands[] = {
	{ ASK(GET_CONTEXT, get_context_and_events, get_context), false },
	{ ASK(QUERY_DEVICE, query_device, query_device), true },
	{ ASK(QUERY_PORT, query_port, query_port), false },
	{ ASK(ALLOC_PD, create_pd, alloc_pd), false },
	{ TELL(DEALLOC_PD, destroy_pd, dealloc_pd), false },
	{ ASK(OPEN_XRCD, open_xrcd, open_xrcd), false },
	{ TELL(CLOSE_XRCD, close_xrcd, close_xrcd), false },
	{ ASK(CREATE_AH, create_ah, create_ah), false },
	{ TELL(DESTROY_AH, destroy_ah, destroy_ah), false },
	{ ASK(REG_MR, create_region, reg_mr), false },
	{ ASK(REREG_MR, change_region, rereg_mr), false },
	{ TELL(DEREG_MR, destroy_region, dereg_mr), false },
	{ ASK(ALLOC_MW, create_window, alloc_mw), false },
	{ TELL(DEALLOC_MW, destroy_window, dealloc_mw), false },
	{ ASK(CREATE_COMP_CHANNEL, create_channel, create_comp_channel), false },
	{ ASK(CREATE_CQ, create_cq, create_cq), true },
	{ ASK(RESIZE_CQ, resize_cq, resize_cq), false },
	{ TELL(REQ_NOTIFY_CQ, arm_cq, req_notify_cq), false },
	{ ASK(DESTROY_CQ, destroy_cq, destroy_cq), false },
	{ ASK(CREATE_SRQ, create_basic_srq, create_srq), false },
	{ IB_USER_VERBS_CMD_CREATE_XSRQ, create_srq, SIZE(create_xsrq), SIZE(create_srq_resp),
	  false },
	{ TELL(MODIFY_SRQ, modify_srq, modify_srq), false },
	{ ASK(QUERY_SRQ, query_srq, query_srq), false },
	{ ASK(DESTROY_SRQ, destroy_srq, destroy_srq), false },
	{ ASK(CREATE_QP, create_qp, create_qp), true },
	{ IB_USER_VERBS_CMD_OPEN_QP, open_qp, SIZE(open_qp), SIZE(create_qp_resp), false },
	{ TELL(MODIFY_QP, modify_qp, modify_qp), false },
	{ ASK(QUERY_QP, query_qp, query_qp), false },
	{ ASK(DESTROY_QP, destroy_qp, destroy_qp), false },
	{ ASK(POST_SEND, post_send, post_send), false },
	{ ASK(POST_RECV, post_recv, post_recv), false },
	{ EX(QUERY_DEVICE), query_device, SIZE(ex_query_device), SIZE(query_device_resp) + 8,
	  false },
	{ EX(CREATE_CQ), create_cq, SIZE(ex_create_cq), SIZE(ex_create_cq_resp), false },
	{ EX(CREATE_QP), create_qp, offsetof(struct ib_uverbs_ex_create_qp, create_flags),
	  SIZE(ex_create_qp_resp), false },
	{ EX(MODIFY_QP), modify_qp, SIZE(modify_qp), SIZE(ex_modify_qp_resp), false },
	{ EX(CREATE_FLOW), create_rule, SIZE(create_flow), SIZE(create_flow_resp), false },
	{ EX(DESTROY_FLOW), destroy_rule, SIZE(destroy_flow), 0, false },
};

static const struct command *find_command(uint32_t number)
{
	for (size_t i = 0; i < VB_ARRAY_SIZE(commands); i++) {
		if (commands[i].number == number)
			return &commands[i];
	}
	return NULL;
}

static bool posts(const struct command *command)
{
	return command->run == post_send || command->run == post_recv;
}

int run_with_udata(struct call *call, handler *run, const struct buffers *buffers)
{
	void *in = allocate(buffers->driver_in.size), *out = allocate(buffers->driver_out.size);
	int error = copy_in(call, buffers->driver_in, in);

	call->udata = (struct udata){ in, buffers->driver_in.size, out, buffers->driver_out.size };
	if (!call->file->has_context && run != get_context && run != get_context_and_events)
		error = EINVAL;
	error = error ?: run(call);
	error = error ?: copy_out(call, buffers->driver_out, out);
	free(in);
	free(out);
	return error;
}

int run_command(struct call *call, uint32_t number, const struct buffers *buffers)
{
	const struct command *command = find_command(number);
	struct span in = buffers->in, out = buffers->out;
	int error;

	if (!command)
		return EOPNOTSUPP;
	if (in.size < command->request_size || out.size < command->response_size)
		return ENOSPC;
	if (command->as_extended)
		in = (struct span){ in.address + 8, command->request_size - 8 };
	call->request = allocate(in.size + ROOM);
	call->request_size = in.size;
	call->response = allocate(out.size + ROOM);
	call->response_size = out.size;
	error = copy_in(call, in, call->request) ?: run_with_udata(call, command->run, buffers);
	/* A failed post says how far it came. */
	if (!error || posts(command))
		error = copy_out(call, out, call->response) ?: error;
	/* Both responses that have a descriptor begin with it. */
	if (call->new_fd >= 0) {
		call->number_address = out.address;
		call->number_size = sizeof(uint32_t);
	}
	free(call->request);
	free(call->response);
	return error;
}

/* Leaves the first `size` bytes in `span`, and gives the rest. */
static struct span split(struct span *span, size_t size)
{
	struct span rest;

	size = MIN(size, span->size);
	rest = (struct span){ span->address + size, span->size - size };
	span->size = size;
	return rest;
}

static int run_extended(struct call *call, const struct ib_uverbs_cmd_hdr *header, struct span body)
{
	struct ib_uverbs_ex_cmd_hdr more;
	struct buffers buffers = { .in = split(&body, sizeof(more)) };

	if (body.size < sizeof(more))
		return EINVAL;
	if (copy_in(call, body, &more))
		return EFAULT;
	buffers.out.address = more.response;
	buffers.out.size = (header->out_words + more.provider_out_words) * 8;
	if (buffers.in.size != (header->in_words + more.provider_in_words) * 8u ||
	    more.cmd_hdr_reserved || !more.response != !buffers.out.size)
		return EINVAL;
	buffers.driver_in = split(&buffers.in, header->in_words * 8);
	buffers.driver_out = split(&buffers.out, header->out_words * 8);
	return run_command(call, header->command, &buffers);
}

int run_write(struct call *call, struct span message)
{
	struct ib_uverbs_cmd_hdr header;
	struct buffers buffers = { .in = split(&message, sizeof(header)) };
	const struct command *command;

	/* The kernel takes no write() from a process that inherited the file. */
	if (call->file->has_context && call->pid != call->file->context.pid)
		return EACCES;
	if (message.size < sizeof(header))
		return EINVAL;
	if (copy_in(call, message, &header))
		return EFAULT;
	command = find_command(header.command);
	if (!command)
		return EOPNOTSUPP;
	if (header.command & EXTENDED)
		return run_extended(call, &header, buffers.in);
	if (header.in_words * 4u != sizeof(header) + buffers.in.size)
		return EINVAL;
	if (command->response_size) {
		buffers.out.size = header.out_words * 4;
		if (copy_in(call, (struct span){ buffers.in.address, 8 }, &buffers.out.address))
			return EFAULT;
		buffers.driver_out = split(&buffers.out, command->response_size);
	}
	/* What follows a post is its list. */
	if (!posts(command))
		buffers.driver_in = split(&buffers.in, command->request_size);
	return run_command(call, header.command, &buffers);
}
