/* The device and its contexts, after hw/mlx5/main.c, and the checks that all driver data shares. */
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>
#include <sys/mman.h>
#include <unistd.h>

#include "adapter.h"

#define NO_USER_INDEX MASK_24

bool adapter_is(const char *variant)
{
	const char *variants = getenv("MODEL_MLX5");

	return variants && strstr(variants, variant);
}

bool udata_take(const struct udata *udata, void *to, size_t size)
{
	const uint8_t *in = udata->in;

	memset(to, 0, size);
	if (udata->in_size)
		memcpy(to, in, udata->in_size < size ? udata->in_size : size);
	for (size_t i = size; i < udata->in_size; i++)
		if (in[i])
			return false;
	return true;
}

static size_t room_for(const struct udata *udata, size_t size)
{
	return udata->out_size < size ? udata->out_size : size;
}

void udata_give(struct udata *udata, const void *from, size_t size)
{
	if (udata->out_size)
		memcpy(udata->out, from, room_for(udata, size));
}

int check_memory(const struct context *context, uint64_t address, uint64_t size, unsigned align)
{
	uint8_t byte;

	if (!memory_read(context, address, &byte, 1) ||
	    !memory_read(context, address + size - 1, &byte, 1))
		return EFAULT;
	return address % align ? EINVAL : 0;
}

int take_user_index(const struct context *context, uint32_t given, uint32_t *index)
{
	const struct adapter_context *own = context->own;

	*index = given;
	return (own->cqe_version ? given < NO_USER_INDEX : given == NO_USER_INDEX) ? 0 : EINVAL;
}

uint32_t power_of_two_from(uint32_t least)
{
	uint32_t power = 1;

	while (power < least)
		power *= 2;
	return power;
}

static void query(struct ib_uverbs_ex_query_device_resp *attr, struct udata *udata)
{
	struct ib_uverbs_query_device_resp *base = &attr->base;
	struct mlx5_ib_query_device_resp response = { 0 };

	base->vendor_id = 0x2c9;
	base->vendor_part_id = 4119;
	base->fw_ver = 16ull << 32 | 35 << 16 | 1012;
	base->device_cap_flags |= IBV_DEVICE_XRC | IBV_DEVICE_MEM_WINDOW |
				  IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS;
	if (port_is_ethernet())
		base->device_cap_flags |= IBV_DEVICE_MANAGED_FLOW_STEERING;
	base->max_qp_wr = MAX_QUEUE;
	base->max_sge = base->max_sge_rd = 30;
	base->max_cqe = MAX_CQ - 1;
	base->max_srq_wr = MAX_QUEUE - 1;
	base->max_srq_sge = MAX_RECEIVE_SIZE / SEGMENT_SIZE - 1;
	attr->timestamp_mask = INT64_MAX;
	/* In kHz: a cycle is a nanosecond. */
	attr->hca_core_clock = 1000000;

	response.response_length = room_for(udata, sizeof(response));
	udata_give(udata, &response, sizeof(response));
}

static void describe_context(const struct adapter_context *own, struct udata *udata)
{
	struct mlx5_ib_alloc_ucontext_resp response = {
		.qp_tab_size = 1 << 18,
		.bf_reg_size = adapter_is("no-blueflame") ? 0 : REGISTER_SIZE,
		.tot_bfregs = own->static_registers,
		.cache_line_size = 64,
		.max_sq_desc_sz = MAX_SEND_SIZE,
		.max_rq_desc_sz = MAX_RECEIVE_SIZE,
		.max_send_wqebb = MAX_QUEUE,
		.max_recv_wr = MAX_QUEUE,
		.max_srq_recv_wr = MAX_QUEUE,
		.num_ports = 1,
		.comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET,
		.response_length = room_for(udata, sizeof(response)),
		.cqe_version = own->cqe_version,
		.cmds_supp_uhw =
			MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1,
		.log_uar_size = __builtin_ctz(getpagesize()),
		.num_uars_per_page = 1,
		.num_dyn_bfregs = own->uar_objects ? 0 : DYNAMIC_REGISTERS,
	};

	if (port_is_ethernet())
		response.eth_min_inline = adapter_is("inline-l2") ? MLX5_USER_INLINE_MODE_L2
								  : MLX5_USER_INLINE_MODE_NONE;
	udata_give(udata, &response, sizeof(response));
}

static int open_context(struct context *context, struct udata *udata)
{
	struct mlx5_ib_alloc_ucontext_req_v2 request;
	struct adapter_context *own;
	bool first_version = udata->in_size == sizeof(struct mlx5_ib_alloc_ucontext_req);
	int error;

	if (!first_version &&
	    udata->in_size < offsetof(struct mlx5_ib_alloc_ucontext_req_v2, max_cqe_version))
		return EINVAL;
	udata_take(udata, &request, sizeof(request));
	if (request.flags & ~MLX5_IB_ALLOC_UCTX_DEVX || request.comp_mask || request.reserved0 ||
	    request.reserved1 || request.reserved2)
		return EOPNOTSUPP;
	/* As for firmware that has no user contexts. */
	if (request.flags & MLX5_IB_ALLOC_UCTX_DEVX)
		return EINVAL;

	context->own = own = allocate(sizeof(*own));
	own->has_register_classes = !first_version;
	own->cqe_version = request.max_cqe_version && !adapter_is("cqe-v0");
	error = uars_open(context, &request);
	if (error) {
		free(own);
		context->own = NULL;
		return error;
	}
	describe_context(own, udata);
	return 0;
}

static void close_context(struct context *context)
{
	uars_close(context);
	free(context->own);
}

static int map(struct context *context, uint64_t offset, size_t size, int protection, int *fd,
	       uint64_t *fd_offset)
{
	uint64_t page = offset / getpagesize();
	/* The command is the page number's second byte, in the middle of the index. */
	unsigned command = page >> 8 & 0xff, index = (page & 0xff) | (page >> 16 & 0xff) << 8;

	*fd_offset = 0;
	if (command == MLX5_IB_MMAP_GET_CONTIGUOUS_PAGES)
		return ENOSYS;
	if (size != (size_t)getpagesize())
		return EINVAL;
	if (command != MLX5_IB_MMAP_CORE_CLOCK && command != MLX5_IB_MMAP_CLOCK_INFO)
		return uar_map(context, command, index, fd);
	if (command == MLX5_IB_MMAP_CLOCK_INFO && index != MLX5_IB_CLOCK_INFO_V1)
		return EOPNOTSUPP;
	if (protection & PROT_WRITE)
		return EPERM;
	*fd = clock_page(command == MLX5_IB_MMAP_CLOCK_INFO);
	return 0;
}

/* Only a port of a switch in offload mode has anything to tell. */
static int query_port(struct method *method)
{
	const struct mlx5_ib_uapi_query_port response = { 0 };
	uint64_t port;

	if (!method_value(method, MLX5_IB_ATTR_QUERY_PORT_PORT_NUM, &port) || port != 1)
		return EINVAL;
	return method_put(method, MLX5_IB_ATTR_QUERY_PORT, &response, sizeof(response)) ? 0
											: EINVAL;
}

static int call(struct context *context, uint16_t object, uint16_t id, struct method *method)
{
	if (object == UVERBS_OBJECT_DEVICE && id == MLX5_IB_METHOD_QUERY_PORT)
		return query_port(method);
	return uar_call(context, object, id, method);
}

static int create_pd(struct pd *pd, struct udata *udata)
{
	struct mlx5_ib_alloc_pd_resp response = { .pdn = pd->number };

	if (udata->out_size < sizeof(response))
		malformed("mlx5: no room for a PD's number, which the kernel writes regardless");
	udata_give(udata, &response, sizeof(response));
	return 0;
}

static int create_ah(struct ah *ah, struct udata *udata)
{
	struct mlx5_ib_create_ah_resp response = {
		.response_length = offsetof(struct mlx5_ib_create_ah_resp, reserved),
	};

	if (!port_is_ethernet())
		return 0;
	if (udata->out_size < response.response_length)
		return EINVAL;
	memcpy(response.dmac, ah->mac, sizeof(response.dmac));
	udata_give(udata, &response, response.response_length);
	return 0;
}

static int create_window(struct udata *udata)
{
	struct mlx5_ib_alloc_mw request;
	struct {
		uint32_t comp_mask, length;
	} response = { 0, room_for(udata, sizeof(response)) };

	if (!udata_take(udata, &request, sizeof(request)) || request.comp_mask ||
	    request.reserved1 || request.reserved2)
		return EOPNOTSUPP;
	udata_give(udata, &response, sizeof(response));
	return 0;
}

static void listen_to_programs(void)
{
	clock_tick();
	doorbells_listen();
}

const struct device mlx5_device = {
	.kind = "mlx5",
	.name = "mlx5_0",
	.modalias = "pci:v000015B3d00001017sv000015B3sd00000007bc02sc07i00",
	.driver_id = RDMA_DRIVER_MLX5,
	.abi_version = MLX5_IB_UVERBS_ABI_VERSION,
	.qp_types = 1 << IBV_QPT_RC | 1 << IBV_QPT_UC | 1 << IBV_QPT_UD | 1 << IBV_QPT_XRC_SEND |
		    1 << IBV_QPT_XRC_RECV | 1 << IBV_QPT_RAW_PACKET | 1,
	.has_ethernet = true,
	.query = query,
	.open = open_context,
	.close = close_context,
	.map = map,
	.call = call,
	.create_pd = create_pd,
	.create_ah = create_ah,
	.create_window = create_window,
	.create_cq = mlx5_create_cq,
	.resize_cq = mlx5_resize_cq,
	.destroy_cq = mlx5_destroy_cq,
	.create_srq = mlx5_create_srq,
	.create_qp = mlx5_create_qp,
	.modify_qp = mlx5_modify_qp,
	.destroy_srq = mlx5_destroy_srq,
	.destroy_qp = mlx5_destroy_qp,
	.listen = listen_to_programs,
	.next_request = send_queue_next,
	.next_receive = mlx5_next_receive,
	.next_shared_receive = mlx5_next_shared_receive,
	.shared_receives = mlx5_shared_receives,
	.takes_payload = mlx5_takes_payload,
	.complete = mlx5_complete,
};
