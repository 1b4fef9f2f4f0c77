#include "libibverbs/uverbs/command.h"

#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

static const struct vb_udata no_udata;

static struct ib_uverbs_attr encode(const struct vb_field *field)
{
	struct ib_uverbs_attr attr = { .attr_id = field->id, .len = field->size };

	if (field->kind != VB_FIELD_OUT_IF_KNOWN)
		attr.flags = UVERBS_ATTR_F_MANDATORY;
	switch (field->kind) {
	case VB_FIELD_CONSTANT:
		attr.len = sizeof(attr.data);
		attr.data_s64 = field->value;
		break;
	case VB_FIELD_OBJECT:
	case VB_FIELD_NEW:
		attr.len = 0;
		attr.data_s64 = field->value;
		break;
	default:
		if (field->kind != VB_FIELD_IN || field->size > sizeof(attr.data))
			attr.data = (uintptr_t)field->data;
		else if (field->size)
			memcpy(&attr.data, field->data, field->size);
	}
	return attr;
}

static int call_method(struct vb_uverbs_context *context, const struct vb_command *command,
		       const struct vb_udata *udata)
{
	const struct vb_field driver_fields[] = {
		VB_IF(udata->in_size, VB_BYTES(UHW_IN, IN, udata->in, udata->in_size)),
		VB_IF(udata->out_size, VB_BYTES(UHW_OUT, OUT, udata->out, udata->out_size)),
	};
	const struct vb_field *sent[VB_MAX_FIELDS + VB_ARRAY_SIZE(driver_fields)];
	union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) +
			  VB_ARRAY_SIZE(sent) * sizeof(struct ib_uverbs_attr)];
	} call = { .header = { .object_id = command->object,
			       .method_id = command->method,
			       .driver_id = context->driver_id } };
	size_t count = 0;

	for (size_t i = 0; i < command->field_count + VB_ARRAY_SIZE(driver_fields); i++) {
		const struct vb_field *field = i < command->field_count
						       ? &command->fields[i]
						       : &driver_fields[i - command->field_count];

		if (field->kind == VB_FIELD_ABSENT)
			continue;
		if (field->size > VB_LONGEST_PART || count == VB_ARRAY_SIZE(sent))
			return E2BIG;
		call.header.attrs[count] = encode(field);
		sent[count++] = field;
	}
	call.header.num_attrs = count;
	call.header.length = sizeof(call.header) + count * sizeof(call.header.attrs[0]);
	if (ioctl(context->base.verbs.context.cmd_fd, RDMA_VERBS_IOCTL, &call))
		return errno;
	for (size_t i = 0; i < count; i++) {
		if (sent[i]->kind == VB_FIELD_NEW)
			*(uint32_t *)sent[i]->data = call.header.attrs[i].data;
	}
	return 0;
}

static int invoke(struct vb_uverbs_context *context, uint32_t number, const void *request,
		  size_t request_size, void *response, size_t response_size,
		  const struct vb_udata *udata)
{
	const struct vb_field fields[] = {
		VB_CONSTANT(WRITE_CMD, number),
		VB_IF(request_size, VB_BYTES(CORE_IN, IN, request, request_size)),
		VB_IF(response_size, VB_BYTES(CORE_OUT, OUT, response, response_size)),
	};

	return call_method(context, &(struct vb_command){ VB_METHOD(DEVICE, INVOKE_WRITE, fields) },
			   udata);
}

/* Where each part of a message in the write format lies. The answer follows it in one buffer. */
struct layout {
	size_t word;
	/* `core` is the kernel's request structure, which may start with a pointer. */
	size_t core, request, driver_in, end;
	size_t response, driver_out, size;
};

static struct layout lay_out(const struct vb_command *command, const struct vb_udata *udata)
{
	bool extended = command->number & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	struct layout at = { .word = extended ? 8 : 4, .core = sizeof(struct ib_uverbs_cmd_hdr) };

	if (extended)
		at.core += sizeof(struct ib_uverbs_ex_cmd_hdr);
	at.request = at.core + (!extended && command->response_size ? sizeof(uint64_t) : 0);
	at.driver_in = at.request + VB_ALIGN_UP(command->request_size, at.word);
	at.end = at.driver_in + VB_ALIGN_UP(udata->in_size, at.word);
	at.response = VB_ALIGN_UP(at.end, sizeof(uint64_t));
	at.driver_out = at.response + VB_ALIGN_UP(command->response_size, at.word);
	at.size = at.driver_out + VB_ALIGN_UP(udata->out_size, at.word);
	return at;
}

static void put_headers(char *message, uint32_t number, const struct layout *at)
{
	struct ib_uverbs_cmd_hdr *header = (struct ib_uverbs_cmd_hdr *)message;
	uint64_t response = at->size > at->response ? (uintptr_t)&message[at->response] : 0;

	header->command = number;
	if (number & IB_USER_VERBS_CMD_FLAG_EXTENDED) {
		header->in_words = (at->driver_in - at->core) / at->word;
		header->out_words = (at->driver_out - at->response) / at->word;
		*(struct ib_uverbs_ex_cmd_hdr *)(header + 1) = (struct ib_uverbs_ex_cmd_hdr){
			.response = response,
			.provider_in_words = (at->end - at->driver_in) / at->word,
			.provider_out_words = (at->size - at->driver_out) / at->word,
		};
		return;
	}
	header->in_words = at->end / at->word;
	header->out_words = (at->size - at->response) / at->word;
	if (at->request > at->core)
		memcpy(&message[at->core], &response, sizeof(response));
}

static void copy(void *to, const void *from, size_t size)
{
	if (size)
		memcpy(to, from, size);
}

static int write_message(int fd, char *message, const struct layout *at,
			 const struct vb_command *command, const struct vb_udata *udata)
{
	int cancel_state, error;

	put_headers(message, command->number, at);
	copy(&message[at->driver_in], udata->in, udata->in_size);
	/* An older driver answers with fewer bytes, and the rest must keep their values. */
	copy(&message[at->driver_out], udata->out, udata->out_size);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	error = write(fd, message, at->end) < 0 ? errno : 0;
	pthread_setcancelstate(cancel_state, NULL);
	if (!error)
		copy(command->response, &message[at->response], command->response_size);
	copy(udata->out, &message[at->driver_out], udata->out_size);
	return error;
}

static int send_write_format(struct vb_uverbs_context *context, const struct vb_command *command,
			     const struct vb_udata *udata)
{
	const struct layout at = lay_out(command, udata);
	uint64_t usual[64];
	char *message;
	int error;

	if (at.size > VB_LONGEST_PART)
		return E2BIG;
	message = at.size <= sizeof(usual) ? memset(usual, 0, at.size) : calloc(1, at.size);
	if (!message)
		return ENOMEM;
	copy(&message[at.request], command->request, command->request_size);
	if (context->has_invoke)
		error = invoke(context, command->number, &message[at.core], at.driver_in - at.core,
			       command->response, command->response_size, udata);
	else
		error = write_message(context->base.verbs.context.cmd_fd, message, &at, command,
				      udata);
	if (message != (char *)usual)
		free(message);
	return error;
}

int vb_command_probe(struct vb_uverbs_context *context)
{
	/* A kernel that knows the method finds the request too short. */
	int error = invoke(context, IB_USER_VERBS_CMD_QUERY_DEVICE, NULL, 0, NULL, 0, &no_udata);

	context->has_invoke = error == ENOSPC;
	context->has_methods = context->has_invoke || error == EPROTONOSUPPORT;
	return error == ENOMEM ? error : 0;
}

int vb_command_run(struct ibv_context *ibv, const struct vb_command *command)
{
	struct vb_uverbs_context *context = vb_uverbs_context_of(ibv);
	const struct vb_udata *udata = command->udata ?: &no_udata;
	bool writable = command->number || command->response;
	int error = EPROTONOSUPPORT;

	/* The methods that came before INVOKE_WRITE were experiments: they are a last resort. */
	if (command->fields && (writable ? context->has_invoke : context->has_methods))
		error = call_method(context, command, udata);
	/* The write format would send an importer's events, with its pointers, to the creator. */
	if (error == EPROTONOSUPPORT && writable && !(command->fields && context->imported))
		error = send_write_format(context, command, udata);
	return error == EPROTONOSUPPORT || error == ENOSYS ? EOPNOTSUPP : error;
}

static VB_COLD int invoke_in_place(struct vb_uverbs_context *context, struct vb_envelope *message)
{
	const struct ib_uverbs_cmd_hdr *header = &message->header;

	atomic_store_explicit(&context->write_refused, true, memory_order_relaxed);
	return invoke(context, header->command, &message->response,
		      header->in_words * 4U - sizeof(*header), (void *)(uintptr_t)message->response,
		      header->out_words * 4U, &no_udata);
}

int vb_command_run_in_place(struct ibv_context *ibv, uint32_t number, struct vb_envelope *message,
			    size_t size, uint32_t *response)
{
	struct vb_uverbs_context *context = vb_uverbs_context_of(ibv);

	message->header.command = number;
	message->header.in_words = size / 4;
	message->header.out_words = sizeof(*response) / 4;
	message->response = (uintptr_t)response;
	if (vb_unlikely(atomic_load_explicit(&context->write_refused, memory_order_relaxed)))
		return invoke_in_place(context, message);
	/* Unlike write(), this is no cancellation point. */
	if (vb_likely(syscall(SYS_write, ibv->cmd_fd, message, size) > 0))
		return 0;
	return errno == EACCES && context->has_invoke ? invoke_in_place(context, message) : errno;
}

bool vb_means_removal(struct ibv_context *context, int error)
{
	/* The kernel refuses port 0 without asking an adapter's driver. */
	const struct ib_uverbs_query_port request = { .port_num = 0 };
	struct ib_uverbs_query_port_resp response;

	return error == EIO && vb_run(context, VB_ASK(QUERY_PORT, request, response)) == EIO;
}
