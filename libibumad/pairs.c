/*
 * A multi-plane adapter is two devices whose ports share a GUID. The one whose port disables the
 * subnet manager has the general services (GSI), and the other has subnet management (SMI). Any
 * other InfiniBand adapter is both halves of its own pair.
 */
#include "libibumad/adapter.h"
#include "libibumad/report.h"

struct pair {
	__be64 guid;
	const umad_ca_t *smi, *gsi;
};

struct survey {
	size_t adapter_count, pair_count;
	umad_ca_t adapters[UMAD_MAX_DEVICES];
	struct pair pairs[UMAD_MAX_DEVICES];
};

static const umad_port_t *identifying_port(const umad_ca_t *ca)
{
	for (int number = 0; number <= ca->numports; number++) {
		const umad_port_t *port = ca->ports[number];

		if (port && port->port_guid && mad_port_is_infiniband(port))
			return port;
	}
	return NULL;
}

static bool is_shared(const struct survey *survey, const umad_port_t *port)
{
	for (size_t i = 0; i < survey->adapter_count; i++) {
		for (int number = 0; number < UMAD_CA_MAX_PORTS; number++) {
			const umad_port_t *other = survey->adapters[i].ports[number];

			if (other && other != port && other->port_guid == port->port_guid &&
			    mad_port_is_infiniband(other))
				return true;
		}
	}
	return false;
}

static void place(struct survey *survey, const umad_ca_t *ca)
{
	const umad_port_t *port = identifying_port(ca);
	struct pair *pair = survey->pairs, *end = pair + survey->pair_count;

	if (!port)
		return;
	while (pair < end && pair->guid != port->port_guid)
		pair++;
	survey->pair_count += pair == end;
	pair->guid = port->port_guid;
	if (mad_port_has_smi(port))
		pair->smi = ca;
	if (!mad_port_has_smi(port) || !is_shared(survey, port))
		pair->gsi = ca;
}

static void survey_free(struct survey *survey)
{
	for (size_t i = 0; survey && i < survey->adapter_count; i++)
		umad_release_ca(&survey->adapters[i]);
	free(survey);
}

/* An adapter that cannot be read is left out. The caller frees the survey even after a failure. */
static int survey_make(struct survey **made)
{
	struct survey *survey = *made = calloc(1, sizeof(*survey));
	struct umad_device_node *head, *node;
	int error;

	if (!survey)
		return mad_because(ENOMEM, "no memory for the adapters");
	error = mad_list_short_names(&head);
	for (node = head; node && !error && survey->adapter_count < UMAD_MAX_DEVICES;
	     node = node->next) {
		error = mad_read_adapter(node->ca_name, &survey->adapters[survey->adapter_count]);
		survey->adapter_count += !error;
		error = mad_only_shortage(error);
	}
	umad_free_ca_device_list(head);
	for (size_t i = 0; i < survey->adapter_count; i++)
		place(survey, &survey->adapters[i]);
	return error;
}

static void describe(const struct pair *pair, struct umad_ca_pair *to)
{
	*to = (struct umad_ca_pair){ 0 };
	if (pair->smi)
		memcpy(to->smi_name, pair->smi->ca_name, sizeof(to->smi_name));
	if (pair->gsi)
		memcpy(to->gsi_name, pair->gsi->ca_name, sizeof(to->gsi_name));
}

int umad_get_smi_gsi_pairs(struct umad_ca_pair cas[], size_t max)
{
	struct survey *survey = NULL;
	int error = (max ? mad_require(cas) : 0) ?: survey_make(&survey);
	size_t count = error ? 0 : vb_min(max, survey->pair_count);

	for (size_t i = 0; !error && i < max; i++)
		describe(i < count ? &survey->pairs[i] : &(struct pair){ 0 }, &cas[i]);
	survey_free(survey);
	return mad_result(__func__, error) ? -1 : (int)count;
}

/* The lowest port that is the wanted one, if any is, and that is up, if it must be. Or -1. */
static int find_port(const umad_ca_t *ca, int wanted, bool up)
{
	for (int number = 0; number <= ca->numports; number++)
		if (ca->ports[number] && (!wanted || number == wanted) &&
		    (!up || ca->ports[number]->state > MAD_STATE_DOWN))
			return number;
	return -1;
}

static bool is_called(const umad_ca_t *ca, const char *name)
{
	return ca && !strcmp(ca->ca_name, name);
}

/* `wanted` is a port of the named half; with no name, of the SMI half, and it must be up. */
static bool take(const struct pair *pair, const char *name, int wanted, struct umad_ca_pair *to)
{
	bool by_smi = name ? is_called(pair->smi, name) : pair->smi != NULL;
	const umad_ca_t *own = by_smi ? pair->smi : pair->gsi;
	const umad_ca_t *partner = by_smi ? pair->gsi : pair->smi;
	int port, partner_port;

	if (!pair->gsi || (name && !is_called(own, name)))
		return false;
	port = find_port(own, wanted, true);
	/* A port that is down is taken only if the caller has left no other. */
	if (port < 0 && name && (wanted || own->numports <= 1))
		port = find_port(own, wanted, false);
	if (port < 0)
		return false;
	/* As on rdma-core, but never a port that the partner lacks. */
	partner_port = partner == own ? port : find_port(own, UMAD_ANY_PORT, true);
	if (partner && partner_port > 0 && !partner->ports[partner_port])
		partner_port = find_port(partner, UMAD_ANY_PORT, false);
	partner_port = vb_max(partner_port, UMAD_ANY_PORT);

	describe(pair, to);
	to->smi_preferred_port = by_smi ? port : partner_port;
	to->gsi_preferred_port = by_smi ? partner_port : port;
	return true;
}

static int find_pair(const struct survey *survey, const char *name, int port, bool needs_smi,
		     struct umad_ca_pair *found)
{
	*found = (struct umad_ca_pair){ 0 };
	/* As on rdma-core: with no InfiniBand at all, the tools go on with empty names. */
	if (!survey->pair_count)
		return 0;
	for (size_t i = 0; i < survey->pair_count; i++)
		if ((survey->pairs[i].smi || !needs_smi) &&
		    take(&survey->pairs[i], name, port, found))
			return 0;
	return mad_because(ENODEV,
			   "no InfiniBand adapter%s has %s%s and a port that fits portnum %d",
			   needs_smi ? " with subnet management" : "",
			   name ? "the name " : "a link that is up", name ?: "", port);
}

int umad_get_smi_gsi_pair_by_ca_name(const char *devname, uint8_t portnum,
				     struct umad_ca_pair *ca_pair, unsigned int enforce_smi)
{
	struct survey *survey = NULL;
	int error = mad_require(ca_pair) ?: survey_make(&survey);

	error = error ?: find_pair(survey, devname, portnum, enforce_smi, ca_pair);
	survey_free(survey);
	return mad_result(__func__, error);
}
