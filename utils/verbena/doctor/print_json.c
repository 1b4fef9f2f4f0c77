/* For programs. verbena-doctor(1) describes the keys, which are kept. */
#include "utils/tool/json.h"
#include "utils/verbena/doctor/findings.h"

static void print_finding(struct json *json, const struct finding *finding)
{
	static const char *const verdicts[VERDICTS] = {
		[VERDICT_OK] = "ok",	       [VERDICT_NOTE] = "note",
		[VERDICT_SLOW] = "slow",       [VERDICT_WARNING] = "warning",
		[VERDICT_PROBLEM] = "problem",
	};

	json_open(json, NULL, '{');
	json_string(json, "subject", finding->subject);
	json_string(json, "check", finding->check);
	json_string(json, "verdict", verdicts[finding->verdict]);
	json_string(json, "text", finding->text);
	json_open(json, "commands", '[');
	for (const struct fix *fix = finding->fixes; fix; fix = fix->next) {
		json_open(json, NULL, '{');
		json_string(json, "command", fix->command);
		json_string(json, "remark", fix->remark);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void print_path(struct json *json, const struct path *path)
{
	json_open(json, NULL, '{');
	json_string(json, "device", path->device);
	json_number(json, "port", path->port);
	if (path->gid_index < 0)
		json_null(json, "gid_index");
	else
		json_number(json, "gid_index", path->gid_index);
	json_string(json, "interface", path->interface);
	json_string(json, "source", path->source);
	json_close(json, '}');
}

void findings_print_json(const struct findings *findings)
{
	struct json json = { 0 };

	json_open(&json, NULL, '{');
	json_number(&json, "problems", findings->counts[VERDICT_PROBLEM]);
	json_number(&json, "warnings", findings->counts[VERDICT_WARNING]);
	json_number(&json, "slow", findings->counts[VERDICT_SLOW]);
	json_open(&json, "findings", '[');
	for (const struct finding *finding = findings->first; finding; finding = finding->next)
		print_finding(&json, finding);
	json_close(&json, ']');
	json_string(&json, "peer", findings->peer);
	json_open(&json, "paths", '[');
	for (const struct path *path = findings->paths; path; path = path->next)
		print_path(&json, path);
	json_close(&json, ']');
	json_close(&json, '}');
}
