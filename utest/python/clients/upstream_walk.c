// SPDX-License-Identifier: MIT
/*
 * A user of upstream's API, built against Debian's header and library and then
 * run on either library. It prints what it sees.
 *
 * usage: upstream_walk MODE FILE [ARGUMENT...]
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <trace-cmd.h>

typedef int callback_fn(struct tracecmd_input *, struct tep_record *, int, void *);

static void show(const struct tep_record *record)
{
	unsigned int sum = 0;

	for (int i = 0; i < record->size; i++)
		sum = sum * 31 + ((const unsigned char *)record->data)[i];
	printf("%llu cpu=%d size=%d/%d lost=%lld sum=%08x\n", record->ts, record->cpu, record->size,
	       record->record_size, record->missed_events, sum);
}

static int show_each(struct tracecmd_input *input, struct tep_record *record, int cpu, void *data)
{
	printf("%d ", cpu);
	show(record);
	return data ? *(int *)data : 0;
}

static int in_order(struct tracecmd_input *input, char **arguments)
{
	return tracecmd_iterate_events(input, NULL, 0, show_each, NULL);
}

/* The callback returns the argument. */
static int stopped(struct tracecmd_input *input, char **arguments)
{
	int result = atoi(*arguments);

	printf("gave %d\n", tracecmd_iterate_events(input, NULL, 0, show_each, &result));
	printf("gave %d\n", tracecmd_iterate_events_multi(&input, 1, show_each, &result));
	return 0;
}

static int in_reverse(struct tracecmd_input *input, char **arguments)
{
	int (*reverse)(struct tracecmd_input *, cpu_set_t *, int, callback_fn *, void *, bool) =
		dlsym(RTLD_DEFAULT, "tracecmd_iterate_events_reverse");

	return reverse(input, NULL, 0, show_each, NULL, false);
}

static int all_buffers(struct tracecmd_input *input, char **arguments)
{
	struct tracecmd_input *inputs[16] = { input };
	int count = 1;

	for (; count < 16 && count <= tracecmd_buffer_instances(input); count++) {
		printf("instance %s\n", tracecmd_buffer_instance_name(input, count - 1));
		inputs[count] = tracecmd_buffer_instance_handle(input, count - 1);
	}

	int result = tracecmd_iterate_events_multi(inputs, count, show_each, NULL);

	while (--count)
		tracecmd_close(inputs[count]);
	return result;
}

/* As KernelShark does: hold every record of each CPU, then come back to them by offset. */
static int at_random(struct tracecmd_input *input, char **arguments)
{
	static struct tep_record *held[1 << 20];
	size_t count = 0;
	unsigned long long seed = 1;

	for (int cpu = 0; cpu < tep_get_cpus(tracecmd_get_tep(input)); cpu++) {
		for (struct tep_record *record = tracecmd_read_cpu_first(input, cpu);
		     record && count < 1 << 20; record = tracecmd_read_data(input, cpu))
			held[count++] = record;
	}
	for (int i = 0; count && i < 500; i++) {
		seed = seed * 6364136223846793005ull + 1442695040888963407ull;

		const struct tep_record *first = held[(seed >> 33) % count];
		int cpu = -1;
		struct tep_record *again = tracecmd_read_at(input, first->offset, &cpu);
		struct tep_record *next = tracecmd_read_data(input, cpu);

		if (!again || again->offset != first->offset)
			return -1;
		show(first);
		show(again);
		if (next)
			show(next);
		tracecmd_free_record(again);
		tracecmd_free_record(next);
	}
	while (count)
		tracecmd_free_record(held[--count]);
	return 0;
}

static int print_each(struct tracecmd_input *input, struct tep_record *record, int cpu, void *data)
{
	struct trace_seq *text = data;

	trace_seq_reset(text);
	tep_print_event(tracecmd_get_tep(input), text, record, "%s-%d %d %s: %s\n", TEP_PRINT_COMM,
			TEP_PRINT_PID, TEP_PRINT_CPU, TEP_PRINT_NAME, TEP_PRINT_INFO);
	trace_seq_do_printf(text);
	return 0;
}

static int as_text(struct tracecmd_input *input, char **arguments)
{
	struct trace_seq text;

	trace_seq_init(&text);

	int result = tracecmd_iterate_events(input, NULL, 0, print_each, &text);

	trace_seq_destroy(&text);
	return result;
}

static int describe(struct tracecmd_input *input, char **arguments)
{
	struct tep_handle *tep = tracecmd_get_tep(input);

	printf("cpus=%d long=%d big=%d id=%llx instances=%d\n", tep_get_cpus(tep),
	       tep_get_long_size(tep), tep_is_file_bigendian(tep), tracecmd_get_traceid(input),
	       tracecmd_buffer_instances(input));
	for (struct tep_event **event = tep_list_events(tep, TEP_EVENT_SORT_ID); *event; event++) {
		if (!strcmp((*event)->name, "blktrace"))
			continue;
		printf("%d %s:%s failed=%d", (*event)->id, (*event)->system, (*event)->name,
		       !!((*event)->flags & TEP_EVENT_FL_FAILED));
		for (struct tep_format_field *field = (*event)->format.fields; field;
		     field = field->next)
			printf(" %s@%d+%d/%lx", field->name, field->offset, field->size,
			       field->flags & ~(TEP_FIELD_IS_FLAG | TEP_FIELD_IS_SYMBOLIC));
		printf("\n");
	}
	return 0;
}

static int show_followed(struct tracecmd_input *input, struct tep_event *event,
			 struct tep_record *record, int cpu, void *label)
{
	printf("%s %s ", (const char *)label, event->name);
	show(record);
	return 0;
}

/* Arguments: an event to follow, then rules, of which those starting with ! exclude. */
static int filtered(struct tracecmd_input *input, char **arguments)
{
	cpu_set_t cpus;

	if (tracecmd_follow_event(input, NULL, *arguments++, show_followed, "followed") ||
	    tracecmd_follow_missed_events(input, show_followed, "missed"))
		return -1;
	for (; *arguments; arguments++) {
		bool exclude = **arguments == '!';

		if (!tracecmd_filter_add(input, *arguments + exclude, exclude))
			return -1;
	}
	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	CPU_SET(2, &cpus);
	return tracecmd_iterate_events(input, &cpus, sizeof(cpus), show_each, NULL);
}

static int count_each(struct tracecmd_input *input, struct tep_record *record, int cpu, void *total)
{
	*(unsigned long long *)total += record->ts + *(const unsigned char *)record->data;
	return 0;
}

static int count(struct tracecmd_input *input, char **arguments)
{
	unsigned long long total = 0;
	int result = tracecmd_iterate_events(input, NULL, 0, count_each, &total);

	printf("%llu\n", total);
	return result;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(struct tracecmd_input *input, char **arguments);
	} modes[] = {
		{ "order", in_order },	 { "reverse", in_reverse }, { "buffers", all_buffers },
		{ "random", at_random }, { "text", as_text },	    { "describe", describe },
		{ "filter", filtered },	 { "count", count },	    { "stop", stopped },
	};
	struct tracecmd_input *input =
		argc > 2 ? tracecmd_open_fd(open(argv[2], O_RDONLY), 0) : NULL;
	int result = -1;

	if (!input)
		return 2;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(modes[i].name, argv[1]))
			result = modes[i].run(input, argv + 3);
	}
	tracecmd_close(input);
	return result != 0;
}
