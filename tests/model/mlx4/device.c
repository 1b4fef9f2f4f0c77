/* The adapter's limits, its contexts and their mappings. */
#include "adapter.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define QP_TABLE_SIZE (1 << 18)

struct vb_list mlx4_contexts = VB_LIST_INIT(mlx4_contexts);

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static bool selected(const char *name, const char *value)
{
	const char *setting = getenv(name);

	return setting && !strcmp(setting, value);
}

static bool has_blueflame(void)
{
	return !selected("MODEL_BLUEFLAME", "0");
}

int mlx4_command(const struct udata *udata, void *command, size_t size)
{
	if (udata->in_size < size)
		return EFAULT;
	memcpy(command, udata->in, size);
	return 0;
}

int mlx4_respond(struct udata *udata, const void *response, size_t size)
{
	if (udata->out_size < size)
		return EFAULT;
	memcpy(udata->out, response, size);
	return 0;
}

static int pin(const struct context *context, uint64_t address, uint64_t size)
{
	uint8_t byte;

	for (uint64_t at = 0; at < size; at += page_size())
		if (!memory_read(context, address + at, &byte, 1))
			return EFAULT;
	return 0;
}

int mlx4_pin_ring(const struct context *context, uint64_t address, uint64_t size)
{
	/* The driver gives the adapter whole pages, and no offset into the first. */
	if (address % page_size())
		malformed("mlx4: a ring at %#llx does not begin a page",
			  (unsigned long long)address);
	return pin(context, address, size);
}

int mlx4_pin_record(const struct context *context, uint64_t address, size_t size)
{
	if (address % size)
		malformed("mlx4: a doorbell record of %zu bytes is misaligned", size);
	return pin(context, address, size);
}

/* Each field is answered only if it fits. There is no clock page, as on a virtual function. */
static void query_driver(struct udata *udata)
{
	struct mlx4_uverbs_ex_query_device_resp response = {
		.max_inl_recv_sz = MAX_SGE * sizeof(struct data_segment),
	};
	static const uint32_t ends[] = {
		offsetof(struct mlx4_uverbs_ex_query_device_resp, hca_core_clock_offset),
		offsetof(struct mlx4_uverbs_ex_query_device_resp, max_inl_recv_sz),
		offsetof(struct mlx4_uverbs_ex_query_device_resp, reserved),
		offsetof(struct mlx4_uverbs_ex_query_device_resp, tso_caps),
		sizeof(response),
	};

	for (size_t i = 0; i < VB_ARRAY_SIZE(ends) && ends[i] <= udata->out_size; i++)
		response.response_length = ends[i];
	if (response.response_length)
		memcpy(udata->out, &response, response.response_length);
}

static void query(struct ib_uverbs_ex_query_device_resp *attr, struct udata *udata)
{
	struct ib_uverbs_query_device_resp *base = &attr->base;

	base->fw_ver = 2ull << 32 | 42 << 16 | 5000;
	base->vendor_id = 0x02c9;
	base->vendor_part_id = 0x1003;
	base->device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT | IBV_DEVICE_SYS_IMAGE_GUID |
				 IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_UD_AV_PORT_ENFORCE |
				 IBV_DEVICE_MEM_MGT_EXTENSIONS | IBV_DEVICE_MEM_WINDOW |
				 IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_XRC;
	base->max_qp_wr = MAX_QP_WR;
	base->max_sge = MAX_SGE;
	base->max_sge_rd = 30;
	base->max_cqe = MAX_CQES;
	base->max_srq_wr = MAX_WQES - 1;
	base->max_srq_sge = MAX_SRQ_SGE;
	base->atomic_cap = IBV_ATOMIC_HCA;
	/* In kHz: the model's clock counts nanoseconds. */
	attr->hca_core_clock = 1000000;
	attr->timestamp_mask = (1ull << 48) - 1;
	query_driver(udata);
}

static int open_context(struct context *context, struct udata *udata)
{
	struct mlx4_ib_alloc_ucontext_resp response = {
		.qp_tab_size = QP_TABLE_SIZE,
		.cqe_size = selected("MODEL_CQE_SIZE", "32") ? 32 : 64,
	};
	struct mlx4_context *own;
	int error;

	if (response.cqe_size > 32)
		response.dev_caps = MLX4_USER_DEV_CAP_LARGE_CQE;
	if (has_blueflame()) {
		response.bf_reg_size = 2 * FLAME_BUFFER;
		response.bf_regs_per_page = (uint16_t)(page_size() / response.bf_reg_size);
	}
	error = mlx4_respond(udata, &response, sizeof(response));
	if (error)
		return error;

	own = allocate(sizeof(*own));
	own->context = context;
	own->uar = shared_memory(2 * page_size(), &own->fd);
	own->blueflame = own->uar + page_size();
	own->flames = allocate(page_size() / FLAME_BUFFER * sizeof(*own->flames));
	own->cqe_size = response.cqe_size;
	vb_list_init(&own->cqs);
	vb_list_append(&mlx4_contexts, &own->node);
	context->own = own;
	return 0;
}

static void close_context(struct context *context)
{
	struct mlx4_context *own = context->own;

	vb_list_remove(&own->node);
	munmap(own->uar, 2 * page_size());
	close(own->fd);
	free(own->flames);
	free(own);
}

static int map(struct context *context, uint64_t offset, size_t size, int protection, int *fd,
	       uint64_t *fd_offset)
{
	struct mlx4_context *own = context->own;
	uint64_t page = offset / page_size();

	/* The clock. */
	if (page == 3)
		return protection & (PROT_WRITE | PROT_EXEC) ? EPERM : EOPNOTSUPP;
	if (page > has_blueflame() || VB_ALIGN_UP(size, page_size()) != page_size())
		return EINVAL;
	*fd = own->fd;
	*fd_offset = offset;
	return 0;
}

static int create_pd(struct pd *pd, struct udata *udata)
{
	return mlx4_respond(udata, &pd->number, sizeof(pd->number));
}

const struct device mlx4_device = {
	.kind = "mlx4",
	.name = "mlx4_0",
	.modalias = "pci:v000015B3d00001003sv000015B3sd00000050bc02sc80i00",
	.driver_id = RDMA_DRIVER_MLX4,
	.abi_version = MLX4_IB_UVERBS_ABI_VERSION,
	.qp_types = 1 << IBV_QPT_RC | 1 << IBV_QPT_UC | 1 << IBV_QPT_UD | 1 << IBV_QPT_XRC_SEND |
		    1 << IBV_QPT_XRC_RECV,
	.has_ethernet = true,
	.query = query,
	.open = open_context,
	.close = close_context,
	.map = map,
	.create_pd = create_pd,
	.create_cq = mlx4_create_cq,
	.resize_cq = mlx4_resize_cq,
	.destroy_cq = mlx4_destroy_cq,
	.create_srq = mlx4_create_srq,
	.create_qp = mlx4_create_qp,
	.modify_qp = mlx4_modify_qp,
	.destroy_srq = mlx4_destroy_srq,
	.destroy_qp = mlx4_destroy_qp,
	.listen = mlx4_listen,
	.next_request = mlx4_next_request,
	.next_receive = mlx4_next_receive,
	.next_shared_receive = mlx4_next_shared_receive,
	.shared_receives = mlx4_shared_receives,
	.complete = mlx4_complete,
};
