/* A context: its registers, what it knows of the device, and memory for its queues. */
#include <rdma/mlx4-abi.h>
#include <sys/mman.h>

#include "providers/mlx/mlx4/mlx4.h"

#define OPEN "ibv_open_device"

/* The pages that the driver offers. */
enum {
	UAR_PAGE,
	BLUEFLAME_PAGE
};

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static int map_page(struct ibv_context *ibv, unsigned int page, char **address)
{
	return vb_uverbs_map(OPEN, ibv, page * page_size(), page_size(), PROT_WRITE,
			     (void **)address);
}

/* A device with nothing but 32-byte CQEs answers in an older form. */
static int ask_kernel(struct vb_uverbs_context *uverbs, struct mlx4_ib_alloc_ucontext_resp *answer)
{
	struct ibv_device *device = uverbs->base.verbs.context.device;
	struct mlx4_ib_alloc_ucontext_resp_v3 old = { 0 };
	int error;

	if (vb_uverbs_device_of(device)->abi_version > MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION)
		return vb_uverbs_get_context(uverbs, VB_UDATA_OUT(*answer));
	error = vb_uverbs_get_context(uverbs, VB_UDATA_OUT(old));
	answer->bf_reg_size = old.bf_reg_size;
	return error;
}

int mlx4_context_start(struct vb_uverbs_context *uverbs)
{
	struct ibv_context *ibv = &uverbs->base.verbs.context;
	struct mlx4_context *context = mlx4_context_of(ibv);
	struct mlx4_ib_alloc_ucontext_resp answer = { 0 };
	struct ibv_device_attr_ex device = { 0 };
	int error = ask_kernel(uverbs, &answer);

	error = error ?: vb_uverbs_query_device(ibv, &device, NULL);
	error = error ?: map_page(ibv, UAR_PAGE, &context->uar);
	if (error)
		return error;
	context->limits = device.orig_attr;
	context->cqe_size = answer.dev_caps & MLX4_USER_DEV_CAP_LARGE_CQE ? answer.cqe_size
									  : sizeof(struct mlx4_cqe);
	/* BlueFlame only saves time, and a virtual function may lack it. */
	if (answer.bf_reg_size && !map_page(ibv, BLUEFLAME_PAGE, &context->blueflame))
		context->blueflame_size = answer.bf_reg_size / 2U;
	mlx_records_init(&context->records);
	pthread_mutex_init(&context->mutex, NULL);
	pthread_mutex_init(&context->ports_mutex, NULL);
	return 0;
}

void mlx4_context_stop(struct vb_uverbs_context *uverbs)
{
	struct mlx4_context *context = mlx4_context_of(&uverbs->base.verbs.context);

	pthread_mutex_destroy(&context->ports_mutex);
	pthread_mutex_destroy(&context->mutex);
	mlx_table_destroy(&context->xrc_srqs);
	mlx_table_destroy(&context->qps);
	mlx_records_destroy(&context->records);
	if (context->blueflame)
		munmap(context->blueflame, page_size());
	munmap(context->uar, page_size());
}

/* The adapter has raw packets, RSS and checksums; this provider does not. */
int mlx4_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr)
{
	const uint32_t lacking =
		IBV_DEVICE_UD_IP_CSUM | IBV_DEVICE_RC_IP_CSUM | IBV_DEVICE_RAW_IP_CSUM;
	int error = vb_uverbs_query_device(context, attr, NULL);

	attr->orig_attr.device_cap_flags &= ~lacking;
	attr->device_cap_flags_ex &= ~(lacking | IBV_DEVICE_RAW_SCATTER_FCS);
	attr->rss_caps = (struct ibv_rss_caps){ 0 };
	attr->max_wq_type_rq = 0;
	attr->raw_packet_caps = 0;
	return error;
}

/* The query is a firmware command. What we keep of it changes only with the device. */
int mlx4_find_port(const char *call, struct mlx4_context *context, uint8_t number,
		   struct mlx4_port *port)
{
	struct ibv_context *ibv = &context->uverbs.base.verbs.context;
	int count = vb_min(context->limits.phys_port_cnt, MLX4_MAX_PORTS);
	struct ibv_port_attr attr = { 0 };
	struct mlx4_port *kept;
	int error = 0;

	if (!number || number > count)
		return vb_fail(EINVAL, "%s: port_num is %u; %s has ports 1 to %d", call, number,
			       ibv->device->name, count);
	kept = &context->ports[number - 1];
	pthread_mutex_lock(&context->ports_mutex);
	if (!kept->known) {
		error = ibv_query_port(ibv, number, &attr);
		*kept = (struct mlx4_port){ !error, attr.link_layer == IBV_LINK_LAYER_ETHERNET,
					    attr.gid_tbl_len };
	}
	*port = *kept;
	pthread_mutex_unlock(&context->ports_mutex);
	return error;
}

int mlx4_check_limit(const char *call, const char *name, uint32_t value, const char *limit_name,
		     int limit)
{
	if (value <= (uint32_t)limit)
		return 0;
	return vb_fail(EINVAL, "%s: %s is %u; the device's %s is %d", call, name, value, limit_name,
		       limit);
}

int mlx4_memory_alloc(const char *call, struct mlx4_context *context, size_t size,
		      struct mlx4_memory *memory)
{
	int error = mlx_buffer_alloc(call, size, &memory->buffer);

	error = error ?: mlx_record_alloc(call, &context->records, &memory->record);
	if (error)
		mlx_buffer_free(&memory->buffer);
	return error;
}

void mlx4_memory_free(struct mlx4_context *context, struct mlx4_memory *memory)
{
	mlx_record_free(&context->records, memory->record);
	mlx_buffer_free(&memory->buffer);
}

void mlx4_unlist(struct mlx4_context *context, struct mlx_table *table, uint32_t number,
		 void *object)
{
	pthread_mutex_lock(&context->mutex);
	mlx_table_remove(table, number, object);
	pthread_mutex_unlock(&context->mutex);
}
