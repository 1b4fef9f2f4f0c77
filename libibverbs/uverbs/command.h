/*
 * The one way to the kernel's uverbs.
 *
 * A command is described once, in up to two forms over the same variables: the request and response
 * of the write format, and the fields of an ioctl method. Some verbs exist in only one. This layer
 * picks the newest form that the kernel has, and sends the write format by ioctl where it can,
 * since write() is refused to any process but the one that opened the device.
 */
#ifndef VB_LIBIBVERBS_UVERBS_COMMAND_H
#define VB_LIBIBVERBS_UVERBS_COMMAND_H

#include <rdma/ib_user_ioctl_cmds.h>

#include "libibverbs/core.h"
#include "libibverbs/uverbs/uverbs.h"

#define VB_MAX_FIELDS 16

enum vb_field_kind {
	VB_FIELD_ABSENT,
	VB_FIELD_IN,
	VB_FIELD_OUT,
	/* An older kernel may not know it, and then leaves the variable alone. */
	VB_FIELD_OUT_IF_KNOWN,
	/* A number that the kernel reads as 64 bits. */
	VB_FIELD_CONSTANT,
	/* A handle or a descriptor, given or made. */
	VB_FIELD_OBJECT,
	VB_FIELD_NEW,
};

struct vb_field {
	uint16_t id;
	enum vb_field_kind kind;
	const void *data;
	uint64_t size;
	int64_t value;
};

/* clang-format off */
#define VB_FIELD(name, ...) ((struct vb_field){ .id = UVERBS_ATTR_##name, __VA_ARGS__ })
#define VB_BYTES(name, how, start, bytes) \
	VB_FIELD(name, .kind = VB_FIELD_##how, .data = (start), .size = (bytes))
#define VB_IN(name, variable) VB_BYTES(name, IN, &(variable), sizeof(variable))
#define VB_OUT(name, variable) VB_BYTES(name, OUT, &(variable), sizeof(variable))
#define VB_OUT_IF_KNOWN(name, variable) VB_BYTES(name, OUT_IF_KNOWN, &(variable), sizeof(variable))
#define VB_NEW(name, handle) VB_BYTES(name, NEW, &(handle), sizeof(uint32_t))
#define VB_CONSTANT(name, number) VB_FIELD(name, .kind = VB_FIELD_CONSTANT, .value = (number))
#define VB_OBJECT(name, handle) VB_FIELD(name, .kind = VB_FIELD_OBJECT, .value = (handle))
#define VB_IF(condition, field) ((condition) ? (field) : (struct vb_field){ 0 })
/* clang-format on */

/* An object's events go to whoever created the context, unless it names another descriptor. */
#define VB_EVENT_FD(name, context)                                                                 \
	VB_IF(vb_uverbs_context_of(context)->imported, VB_OBJECT(name, (context)->async_fd))

struct vb_command {
	/* The write format, unless `number` is 0 with no response. */
	uint32_t number;
	/* Without the pointer to the response, with which the kernel's plain structures start. */
	const void *request;
	size_t request_size;
	void *response;
	size_t response_size;

	/* The method, unless `fields` is NULL. */
	uint16_t object, method;
	const struct vb_field *fields;
	size_t field_count;

	const struct vb_udata *udata;
};

/* Parts of a struct vb_command's initializer. */
#define VB_ASK(name, in, out)                                                                      \
	.number = IB_USER_VERBS_CMD_##name, .request = &(in).response + 1,                         \
	.request_size = sizeof(in) - sizeof((in).response), .response = &(out),                    \
	.response_size = sizeof(out)
#define VB_TELL(name, in)                                                                          \
	.number = IB_USER_VERBS_CMD_##name, .request = &(in), .request_size = sizeof(in)
#define VB_TELL_EX(name, in)                                                                       \
	.number = IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##name, .request = &(in), \
	.request_size = sizeof(in)
#define VB_ASK_EX(name, in, out)                                                                   \
	VB_TELL_EX(name, in), .response = &(out), .response_size = sizeof(out)
#define VB_METHOD(of, name, array)                                                                 \
	.object = UVERBS_OBJECT_##of, .method = UVERBS_METHOD_##name, .fields = (array),           \
	.field_count = VB_ARRAY_SIZE(array)

/*
 * Turns an extended command into its plain ancestor, whose structures are the first bytes of its
 * own. Before Linux 5.11 a driver had only the extended commands that it asked for.
 */
static inline void vb_command_make_plain(struct vb_command *command, size_t request_size,
					 size_t response_size)
{
	command->number &= ~IB_USER_VERBS_CMD_FLAG_EXTENDED;
	command->request_size = request_size - (response_size ? sizeof(uint64_t) : 0);
	command->response_size = response_size;
}

/* Finds out which forms the kernel takes. Gives 0, or ENOMEM if it could not say. */
int vb_command_probe(struct vb_uverbs_context *context);

/* Returns 0 or an errno, not yet explained. Whatever the kernel lacks is EOPNOTSUPP. */
int vb_command_run(struct ibv_context *context, const struct vb_command *command);

#define vb_run(context, ...) vb_command_run(context, &(struct vb_command){ __VA_ARGS__ })

/* The start of a plain command's message. */
struct vb_envelope {
	struct ib_uverbs_cmd_hdr header;
	uint64_t response;
};

/* Both formats count lengths in 16 bits. */
#define VB_LONGEST_PART UINT16_MAX

/*
 * For the data path: runs a plain command whose request lies after `message`, `size` bytes with it.
 * It copies nothing, and prefers write(), which costs the kernel less. A command that fails may
 * still have answered.
 */
int vb_command_run_in_place(struct ibv_context *context, uint32_t number,
			    struct vb_envelope *message, size_t size, uint32_t *response);

/* Whether `error` means that the device is gone: a driver may fail one command with EIO too. */
bool vb_means_removal(struct ibv_context *context, int error);

/* A removed device has destroyed its objects already. */
static inline int vb_gone_is_fine(struct ibv_context *context, int error)
{
	return vb_means_removal(context, error) ? 0 : error;
}

#define vb_run_ending(context, ...) vb_gone_is_fine(context, vb_run(context, __VA_ARGS__))

#endif
