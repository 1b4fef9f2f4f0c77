/*
 * Makes the calls that its arguments name, such as "port mlx5_0 1", and prints a line on each. The
 * same program runs on rdma-core's library, so what version 44 lacks is looked up when it is used.
 * A name of "-" is a null pointer.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <infiniband/umad_str.h>
#include <infiniband/umad_types.h>

#include "common/compiler.h"

#define LATER(name) ((__typeof__(&(name)))dlsym(RTLD_DEFAULT, #name))
#define RESULT(call) (errno = 0, print_result(call))

static const char *name;
static long numbers[8];
static int port = -1;
static uint64_t buffer[2048];

static int number(int index)
{
	return (int)numbers[index];
}

static int print_result(int result)
{
	int error = errno;

	printf("%d", result);
	if (result < 0 && getenv("SHOW_ERRNO"))
		printf(" errno %d", error);
	return result;
}

static unsigned long long host64(__be64 value)
{
	return be64toh(value);
}

static void print_port(const umad_port_t *p)
{
	printf(" {%s/%d lid %u lmc %u sm %u sl %u state %u/%u rate %u caps %#x gid %llx:%llx %s "
	       "pkeys",
	       p->ca_name, p->portnum, p->base_lid, p->lmc, p->sm_lid, p->sm_sl, p->state,
	       p->phys_state, p->rate, be32toh(p->capmask), host64(p->gid_prefix),
	       host64(p->port_guid), p->link_layer);
	for (unsigned int i = 0; i < p->pkeys_size; i++)
		printf(" %x", p->pkeys[i]);
	printf("}");
}

static void call_port(void)
{
	umad_port_t found;

	if (RESULT(umad_get_port(name, number(1), &found)) < 0)
		return;
	print_port(&found);
	printf(" %d", umad_release_port(&found));
}

static void call_ca(void)
{
	umad_ca_t ca;

	if (RESULT(umad_get_ca(name, &ca)) < 0)
		return;
	printf(" %s type %u ports %d '%s' '%s' '%s' %llx %llx", ca.ca_name, ca.node_type,
	       ca.numports, ca.fw_ver, ca.ca_type, ca.hw_ver, host64(ca.node_guid),
	       host64(ca.system_guid));
	for (int i = 0; i < UMAD_CA_MAX_PORTS; i++)
		if (ca.ports[i])
			print_port(ca.ports[i]);
	printf(" %d", umad_release_ca(&ca));
}

static void call_names(void)
{
	char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];

	for (int i = 0, count = RESULT(umad_get_cas_names(names, number(0))); i < count; i++)
		printf(" %s", names[i]);
}

static void call_guids(void)
{
	__be64 guids[UMAD_CA_MAX_PORTS];

	for (int i = 0, n = RESULT(umad_get_ca_portguids(name, guids, number(1))); i < n; i++)
		printf(" %llx", host64(guids[i]));
}

static void call_list(void)
{
	struct umad_device_node *head = umad_get_ca_device_list();

	RESULT(umad_sort_ca_device_list(&head, numbers[0]));
	for (struct umad_device_node *node = head; node; node = node->next)
		printf(" %s", node->ca_name);
	umad_free_ca_device_list(head);
}

/* Sorts the names between the commas. */
static void call_sort(void)
{
	struct umad_device_node nodes[16] = { 0 }, *head = nodes;
	char text[256], *rest = text;

	snprintf(text, sizeof(text), "%s", name);
	for (struct umad_device_node *node = nodes; rest; node++) {
		node->ca_name = strsep(&rest, ",");
		node->next = rest ? node + 1 : NULL;
	}
	RESULT(umad_sort_ca_device_list(&head, numbers[1]));
	for (; head; head = head->next)
		printf(" %s", head->ca_name);
}

static void print_pair(const struct umad_ca_pair *pair)
{
	printf(" {%s/%u %s/%u}", pair->smi_name, pair->smi_preferred_port, pair->gsi_name,
	       pair->gsi_preferred_port);
}

static void call_pairs(void)
{
	struct umad_ca_pair pairs[UMAD_MAX_DEVICES];

	for (int i = 0, n = RESULT(LATER(umad_get_smi_gsi_pairs)(pairs, numbers[0])); i < n; i++)
		print_pair(&pairs[i]);
}

static void call_pair(void)
{
	struct umad_ca_pair pair;

	if (!RESULT(LATER(umad_get_smi_gsi_pair_by_ca_name)(name, number(1), &pair, number(2))))
		print_pair(&pair);
}

static void call_issm(void)
{
	char path[64];

	if (!RESULT(umad_get_issm_path(name, number(1), path, number(2) ?: (int)sizeof(path))))
		printf(" %s", path);
}

static void open_with(int (*call)(const char *, int))
{
	errno = 0;
	port = call(name, number(1));
	print_result(vb_min(port, 0));
}

static void call_open(void)
{
	open_with(umad_open_port);
}

static void call_smi(void)
{
	open_with(LATER(umad_open_smi_port));
}

static void call_close(void)
{
	RESULT(umad_close_port(port));
}

static void call_layout(void)
{
	printf("size %zu mad at %td address at %td fd %d init %d done %d", umad_size(),
	       (char *)umad_get_mad(buffer) - (char *)buffer,
	       (char *)umad_get_mad_addr(buffer) - (char *)buffer, umad_get_fd(7), umad_init(),
	       umad_done());
}

static void call_register(void)
{
	long methods[16 / sizeof(long)] = { numbers[3], ~numbers[3] };

	RESULT(umad_register(port, number(0), number(1), number(2), numbers[3] ? methods : NULL));
}

static void call_oui(void)
{
	long methods[16 / sizeof(long)] = { numbers[2], ~numbers[2] };
	uint8_t oui[3] = { 0x12, 0x34, 0x56 };

	RESULT(umad_register_oui(port, number(0), number(1), oui, numbers[2] ? methods : NULL));
}

static void call_register2(void)
{
	struct umad_reg_attr attr = { number(0), number(1), number(2), { numbers[3], 0x1122334455 },
				      number(4), number(5) };
	uint32_t agent = 99;

	RESULT(umad_register2(port, &attr, &agent));
	printf(" agent %u flags %#x", agent, attr.flags);
}

static void call_unregister(void)
{
	RESULT(umad_unregister(port, number(0)));
}

static void call_send(void)
{
	RESULT(umad_send(port, number(0), buffer, number(1), number(2), number(3)));
}

static void call_recv(void)
{
	int length = number(0);

	RESULT(umad_recv(port, name ? buffer : NULL, &length, number(1)));
	printf(" length %d", length);
}

static void call_poll(void)
{
	RESULT(umad_poll(port, number(0)));
}

static void print_header(int result)
{
	printf("%d pkey %d status %d:", result, umad_get_pkey(buffer), umad_status(buffer));
	for (size_t i = 0; i < sizeof(ib_user_mad_t); i++)
		printf("%02x", ((uint8_t *)buffer)[i]);
	printf(" ");
}

static void call_address(void)
{
	uint8_t bytes[sizeof(ib_mad_addr_t)];
	ib_mad_addr_t route;

	for (size_t i = 0; i < sizeof(ib_user_mad_t); i++)
		((uint8_t *)buffer)[i] = (uint8_t)(0xf0 - i);
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)(i + 1);
	memcpy(&route, bytes, sizeof(route));
	print_header(umad_set_addr(buffer, 0x11234, 0x56789a, 0x105, (int)UMAD_QKEY));
	print_header(umad_set_grh(buffer, &route));
	print_header(umad_set_pkey(buffer, 0x18003));
	print_header(umad_set_grh(buffer, NULL));
	print_header(umad_set_addr_net(buffer, htobe16(0xc001), htobe32(7), 3, htobe32(0x1122)));
}

static void call_dump(void)
{
	printf("\n");
	umad_dump(buffer);
	umad_addr_dump(umad_get_mad_addr(buffer));
}

static void call_debug(void)
{
	RESULT(umad_debug(number(0)));
}

/* Prints a name wherever it differs from that of the value before. */
static void print_change(const char *table, unsigned int value, const char *text)
{
	static const char *last;

	if (!value || (text != last && strcmp(text, last)))
		printf("\n%s %#x %s", table, value, text);
	last = text;
}

static void call_strings(void)
{
	for (unsigned int i = 0; i < 0x100; i++)
		print_change("class", i, umad_class_str(i));
	for (unsigned int i = 0; i < 0x10000; i++)
		print_change("method", i, umad_method_str(i >> 8, i));
	for (unsigned int i = 0; i < 0x1000000; i++)
		print_change("attribute", i, umad_attribute_str(i >> 16, htobe16(i)));
	for (unsigned int i = 0; i < 0x10000; i++)
		print_change("status", i, umad_common_mad_status_str(htobe16(i)));
	for (unsigned int i = 0; i < 0x10000; i++)
		print_change("sa", i, umad_sa_mad_status_str(htobe16(i)));
}

static void call_cause(void)
{
	const char *(*cause)(void) = dlsym(RTLD_DEFAULT, "verbena_last_error");

	printf("%s", cause ? cause() : "(no libibverbs)");
}

#define CALL(name)                                                                                 \
	{                                                                                          \
#name, call_##name                                                                 \
	}

static const struct {
	const char *name;
	void (*make)(void);
} calls[] = {
	CALL(port),	 CALL(ca),	   CALL(names),	 CALL(guids),	 CALL(list),
	CALL(sort),	 CALL(pairs),	   CALL(pair),	 CALL(issm),	 CALL(open),
	CALL(smi),	 CALL(close),	   CALL(layout), CALL(register), CALL(oui),
	CALL(register2), CALL(unregister), CALL(send),	 CALL(recv),	 CALL(poll),
	CALL(address),	 CALL(dump),	   CALL(debug),	 CALL(strings),	 CALL(cause),
};

static int make_call(char *words)
{
	const char *call = strsep(&words, " ");

	memset(numbers, 0, sizeof(numbers));
	for (size_t i = 0; words && i < VB_ARRAY_SIZE(numbers); i++) {
		const char *word = strsep(&words, " ");

		numbers[i] = strtol(word, NULL, 0);
		if (!i)
			name = strcmp(word, "-") ? word : NULL;
	}
	for (size_t i = 0; i < VB_ARRAY_SIZE(calls); i++) {
		if (!strcmp(call, calls[i].name)) {
			calls[i].make();
			return 0;
		}
	}
	return -1;
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (int i = 1; i < argc; i++) {
		printf("%s: ", argv[i]);
		if (make_call(argv[i])) {
			printf("no such call\n");
			return 2;
		}
		printf("\n");
	}
	return 0;
}
