/* The checker's tables. */
#include "libibverbs/check/check.h"

static void fill_tables(void)
{
	check_offer_builders(&vb_check_layer);
	check_offer_plain(&vb_check_layer);
	check_offer_poll(&vb_check_layer);
	check_offer_post(&vb_check_layer);
	check_offer_queues(&vb_check_layer);
	check_offer_regions(&vb_check_layer);
	check_offer_waits(&vb_check_layer);
	vb_check_layer.ops.device.close = check_close;
}

static int opened(struct ibv_context *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, fill_tables);
	return check_opened(context);
}

struct vb_layer vb_check_layer = { .wanted = check_is_wanted, .opened = opened };
