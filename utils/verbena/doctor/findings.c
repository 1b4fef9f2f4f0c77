#include "utils/verbena/doctor/findings.h"

#include <stdarg.h>
#include <stdlib.h>

#include "utils/tool/memory.h"
#include "utils/tool/tool.h"

void finding_add(struct findings *findings, enum verdict verdict, const char *check,
		 const char *format, ...)
{
	struct finding *finding = tool_allocate(1, sizeof(*finding));
	va_list args;

	va_start(args, format);
	finding->text = tool_vformat(format, args);
	va_end(args);
	finding->subject = tool_format("%s", findings->subject);
	finding->check = check;
	finding->verdict = verdict;
	*(findings->last ? &findings->last->next : &findings->first) = finding;
	findings->last = finding;
	findings->counts[verdict]++;
}

void finding_fix(struct findings *findings, const char *remark, const char *format, ...)
{
	struct fix *fix = tool_allocate(1, sizeof(*fix)), **end = &findings->last->fixes;
	va_list args;

	va_start(args, format);
	fix->command = tool_vformat(format, args);
	va_end(args);
	fix->remark = remark ? tool_format("%s", remark) : NULL;
	while (*end)
		end = &(*end)->next;
	*end = fix;
}

void findings_free(struct findings *findings)
{
	for (struct finding *finding; (finding = findings->first); free(finding)) {
		findings->first = finding->next;
		for (struct fix *fix; (fix = finding->fixes); free(fix)) {
			finding->fixes = fix->next;
			free(fix->command);
			free(fix->remark);
		}
		free(finding->subject);
		free(finding->text);
	}
	for (struct path *path; (path = findings->paths); free(path))
		findings->paths = path->next;
}
