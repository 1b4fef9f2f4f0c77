/* The names of the devices that have management ports. An iWARP device has none. */
#include "libibumad/adapter.h"
#include "libibumad/report.h"
#include "libibumad/sysfs.h"

typedef int order_fn(const char *left, const char *right);

/* One block holds a node and its name: programs have us free nodes that they made, with theirs. */
static int append(const char *name, void *context)
{
	struct umad_device_node ***end = context, *node;
	struct mad_folder folder = mad_folder(SYS_INFINIBAND "/%s", name);
	size_t size = strlen(name) + 1;
	unsigned int type;
	int error = mad_read_number(&folder, SYS_NODE_TYPE, &type);

	if (error || type < MAD_NODE_CA || type > MAD_NODE_ROUTER)
		return mad_only_shortage(error);
	node = malloc(sizeof(*node) + size);
	if (!node)
		return mad_because(ENOMEM, "no memory for the list of devices");
	*node = (struct umad_device_node){ .ca_name = memcpy(node + 1, name, size) };
	**end = node;
	*end = &node->next;
	return 0;
}

int mad_list_devices(struct umad_device_node **head)
{
	struct umad_device_node **end = head;
	int error;

	*head = NULL;
	error = mad_list(&(struct mad_folder){ SYS_INFINIBAND }, append, &end);
	if (error) {
		umad_free_ca_device_list(*head);
		*head = NULL;
	}
	return error == ENOENT ? 0 : error;
}

static void sort(struct umad_device_node **head, order_fn *order)
{
	struct umad_device_node *rest = *head;

	for (*head = NULL; rest;) {
		struct umad_device_node *node = rest, **place = head;

		rest = node->next;
		while (*place && order((*place)->ca_name, node->ca_name) <= 0)
			place = &(*place)->next;
		node->next = *place;
		*place = node;
	}
}

/* OpenSM takes the first active port that it is shown. */
static int software_last(const char *left, const char *right)
{
	return mad_is_software(left) - mad_is_software(right) ?: strcoll(left, right);
}

int mad_list_short_names(struct umad_device_node **head)
{
	int error = mad_list_devices(head);

	for (struct umad_device_node **place = head, *node; (node = *place);) {
		if (strlen(node->ca_name) < UMAD_CA_NAME_LEN) {
			place = &node->next;
			continue;
		}
		*place = node->next;
		free(node);
	}
	sort(head, software_last);
	return error;
}

struct umad_device_node *umad_get_ca_device_list(void)
{
	struct umad_device_node *head;

	/* Only errno tells an empty list from a failure. */
	errno = -mad_result(__func__, mad_list_devices(&head));
	return head;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
	while (head) {
		struct umad_device_node *next = head->next;

		free(head);
		head = next;
	}
}

int umad_sort_ca_device_list(struct umad_device_node **head, size_t size)
{
	size_t count = 0;

	if (mad_require(head))
		return -mad_result(__func__, EINVAL);
	if (size == 1)
		return 0;
	for (const struct umad_device_node *node = *head; node; node = node->next)
		count++;
	if (size && size != count)
		return -mad_result(
			__func__,
			mad_because(EINVAL, "size is %zu, and the list has %zu", size, count));
	sort(head, strcmp);
	return 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
	struct umad_device_node *head = NULL;
	int error = max > 0 ? mad_require(cas) ?: mad_list_short_names(&head) : 0;
	int count = 0;

	if (mad_result(__func__, error))
		return -1;
	for (const struct umad_device_node *node = head; node && count < max; node = node->next)
		memcpy(cas[count++], node->ca_name, strlen(node->ca_name) + 1);
	umad_free_ca_device_list(head);
	return count;
}
