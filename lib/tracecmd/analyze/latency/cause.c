// SPDX-License-Identifier: MIT
#include "analyze/latency/cause.h"

#include "analyze/humanize.h"

const char *incident_culprit_call(const struct incident *incident, enum timer_part which,
				  const struct culprit *culprit)
{
	const struct timer_wait *timer = &incident->timer;

	return which == PART_INTERRUPT && timer->interrupted &&
			       timer->interrupted->pid == culprit->pid ?
		       timer->interrupted_call :
		       NULL;
}

void incident_add_part(struct buf *out, const struct incident *incident, enum timer_part which,
		       bool is_ns)
{
	static const char *const phrases[PARTS] = { "until the interrupt came on",
						    "in the handler on", "waiting for" };
	const struct incident_part *part = &incident->parts[which];
	const struct culprit *culprit = part->culprits.items;

	if (incident->kind == LATENCY_TIMER)
		buf_printf(out, "%s ", humanize_duration(part->time, is_ns).text);
	buf_printf(out, "%s CPU %u", phrases[which], part->cpu);
	if (!part->culprits.count)
		return;

	const char *call = incident_culprit_call(incident, which, culprit);

	if (!culprit->pid)
		buf_add_str(out, ", which was idle");
	else if (culprit->pid < 0)
		buf_printf(out, ", held by %s %s", culprit->kind, culprit->name);
	else
		buf_printf(out, ", held by %s-%d", culprit->name, culprit->pid);
	if (call)
		buf_printf(out, " in %s", call);
}

static void add_wait_cause(struct buf *out, const struct incident *incident, bool is_ns)
{
	enum timer_part which = PARTS;

	for (enum timer_part each = 0; each < PARTS; each++) {
		uint64_t time = incident->parts[each].time;

		if (time != UNKNOWN_TIME && (which == PARTS || time > incident->parts[which].time))
			which = each;
	}
	if (which == PARTS)
		return buf_add_str(out, incident->source);
	incident_add_part(out, incident, which, is_ns);
}

void incident_add_cause(struct buf *out, const struct incident *incident, bool is_ns)
{
	if (incident->kind == LATENCY_WAKEUP || incident->kind == LATENCY_TIMER)
		return add_wait_cause(out, incident, is_ns);

	uint64_t off_cpu_time = incident->span.off_cpu_time;

	buf_add_str(out, incident->source);
	if (off_cpu_time && off_cpu_time != UNKNOWN_TIME && incident->kind != LATENCY_SOFTIRQ)
		buf_printf(out, ", %s of it off the CPU",
			   humanize_duration(off_cpu_time, is_ns).text);
}
