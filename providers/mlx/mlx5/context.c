/* A context, and what it says that the device can do. */
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "common/shortage.h"
#include "common/words.h"
#include "libibverbs/uverbs/command.h"
#include "providers/mlx/mlx5/mlx5.h"

#define MISSING_FEATURES (IBV_DEVICE_UD_IP_CSUM | IBV_DEVICE_RC_IP_CSUM)

struct mlx5_options *mlx5_options(void)
{
	static _Thread_local struct mlx5_options options;

	return &options;
}

static int read_flags(struct mlx5_context *context, uint64_t *flags)
{
	struct mlx5_ib_query_device_resp response = { 0 };
	struct ibv_device_attr_ex attr = { 0 };
	int error = 0;

	if (context->limits.cmds_supp_uhw & MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE)
		error = vb_uverbs_query_device(&context->uverbs.base.verbs.context, &attr,
					       VB_UDATA_OUT(response));
	*flags = context->limits.cqe_version ? MLX5DV_CONTEXT_FLAGS_CQE_V1 : 0;
	if (response.flags & MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_PAD)
		*flags |= MLX5DV_CONTEXT_FLAGS_CQE_128B_PAD;
	if (context->blueflame && context->limits.bf_reg_size)
		*flags |= MLX5DV_CONTEXT_FLAGS_BLUEFLAME;
	return error;
}

/* A program has room for the fields that it asks for, and perhaps for no others. */
static int describe(struct mlx5_context *context, struct mlx5dv_context *attr)
{
	const char *call = "mlx5dv_query_device";
	uint64_t wanted = attr->comp_mask;
	struct mlx5_ib_clock_info clock;
	int error = 0;

	attr->version = 0;
	attr->comp_mask = 0;
	if ((wanted & MLX5DV_CONTEXT_MASK_CLOCK_INFO_UPDATE) &&
	    !(error = mlx5_clock_read(call, context, &clock))) {
		attr->max_clock_info_update_nsec = clock.overflow_period;
		attr->comp_mask |= MLX5DV_CONTEXT_MASK_CLOCK_INFO_UPDATE;
	}
	if ((wanted & MLX5DV_CONTEXT_MASK_HCA_CORE_CLOCK) && !vb_is_shortage(error)) {
		attr->hca_core_clock = NULL;
		error = mlx5_clock_counter(call, context, &attr->hca_core_clock);
		attr->comp_mask |= error ? 0 : MLX5DV_CONTEXT_MASK_HCA_CORE_CLOCK;
	}
	return vb_is_shortage(error) ? error : read_flags(context, &attr->flags);
}

static int query_port(struct mlx5_context *context, uint32_t port, struct mlx5dv_port *info)
{
	struct ibv_context *ibv = &context->uverbs.base.verbs.context;
	const struct vb_field fields[] = {
		{ MLX5_IB_ATTR_QUERY_PORT_PORT_NUM, VB_FIELD_IN, &port, sizeof(port), 0 },
		{ MLX5_IB_ATTR_QUERY_PORT, VB_FIELD_OUT, info, sizeof(*info), 0 },
	};
	int error = vb_run(ibv, .object = UVERBS_OBJECT_DEVICE, .method = MLX5_IB_METHOD_QUERY_PORT,
			   .fields = fields, .field_count = VB_ARRAY_SIZE(fields));

	if (error)
		return vb_fail(error, "mlx5dv_query_port(port %u of %s): %s", port,
			       ibv->device->name,
			       error == EINVAL ? "there is no such port" : strerror(error));
	return 0;
}

static const struct mlx5_direct_ops direct_ops = { mlx5_options, mlx5_clock_read, describe,
						   query_port };

static bool read_switch(const char *variable, bool *value, struct vb_refusal *why)
{
	struct vb_span word = vb_word_of_variable(variable);

	return !word.length || vb_word_boolean(variable, word, value, why);
}

static int read_environment(struct mlx5_context *context)
{
	static const char *const cqe_sizes[] = { "64", "128", NULL };
	struct vb_span size = vb_word_of_variable("MLX5_CQE_SIZE");
	bool single_threaded = false, no_blueflame = false, scatter = true;
	struct vb_refusal why;
	int wide = 0;

	if (!read_switch("MLX5_SINGLE_THREADED", &single_threaded, &why) ||
	    !read_switch("MLX5_SHUT_UP_BF", &no_blueflame, &why) ||
	    !read_switch("MLX5_SCATTER_TO_CQE", &scatter, &why) ||
	    (size.length && !vb_word_choice("MLX5_CQE_SIZE", size, cqe_sizes, &wide, &why)))
		return vb_fail(EINVAL, "ibv_open_device: %s", why.text);
	context->locked = !single_threaded;
	context->blueflame = !no_blueflame;
	context->scatter = scatter;
	context->cqe_size = wide ? 128 : 64;
	return 0;
}

int mlx5_context_start(struct vb_uverbs_context *uverbs)
{
	struct mlx5_context *context = vb_container_of(uverbs, struct mlx5_context, uverbs);
	const struct mlx5_ib_alloc_ucontext_req_v2 request = {
		.total_num_bfregs = MLX5_DOORBELLS,
		.num_low_latency_bfregs = MLX5_PRIVATE_DOORBELLS,
		.max_cqe_version = 1,
		.lib_caps = MLX5_LIB_CAP_4K_UAR | MLX5_LIB_CAP_DYN_UAR,
	};
	int error = read_environment(context);

	context->direct = &direct_ops;
	pthread_mutex_init(&context->mutex, NULL);
	mlx_records_init(&context->records);
	error = error ?: vb_uverbs_get_context(uverbs, VB_UDATA(request, context->limits));
	return error ?: mlx5_uars_start(context);
}

void mlx5_context_stop(struct vb_uverbs_context *uverbs)
{
	struct mlx5_context *context = vb_container_of(uverbs, struct mlx5_context, uverbs);

	mlx_table_destroy(&context->qps);
	mlx_table_destroy(&context->regions);
	if (context->clock)
		munmap((void *)context->clock, getpagesize());
	if (context->counter_page)
		munmap(context->counter_page, getpagesize());
	free(context->indexes.vacant);
	mlx_records_destroy(&context->records);
	mlx5_uars_stop(context);
}

static void hide_missing_features(struct ibv_device_attr_ex *attr)
{
	attr->orig_attr.device_cap_flags &= ~(uint32_t)(MISSING_FEATURES & UINT32_MAX);
	attr->device_cap_flags_ex &= ~(uint64_t)MISSING_FEATURES;
	attr->rss_caps = (struct ibv_rss_caps){ 0 };
	attr->tm_caps = (struct ibv_tm_caps){ 0 };
	attr->max_wq_type_rq = 0;
	attr->raw_packet_caps &= IBV_RAW_PACKET_CAP_IP_CSUM | IBV_RAW_PACKET_CAP_SCATTER_FCS;
	attr->max_dm_size = 0;
	/* After a page fault on an SRQ's entry, software would have to post it again. */
	attr->odp_caps.per_transport_caps.rc_odp_caps &= ~(uint32_t)IBV_ODP_SUPPORT_SRQ_RECV;
	attr->odp_caps.per_transport_caps.ud_odp_caps &= ~(uint32_t)IBV_ODP_SUPPORT_SRQ_RECV;
	attr->xrc_odp_caps &= ~(uint32_t)IBV_ODP_SUPPORT_SRQ_RECV;
}

int mlx5_query_device(struct ibv_context *context, struct ibv_device_attr_ex *attr)
{
	int error = vb_uverbs_query_device(context, attr, NULL);

	hide_missing_features(attr);
	return error;
}
