// SPDX-License-Identifier: MIT
/*
 * Checks the calls that Debian's library lacks or that behave differently
 * since, built against our header and library.
 *
 * usage: upstream_api HOST.dat GUEST.dat, as test_compat.py makes them
 */
#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <string.h>

#include <trace-cmd.h>

#define RECORDS 20000

struct walk {
	unsigned long long offsets[RECORDS];
	int count;
	int stop_every;
};

static int note(struct tracecmd_input *input, struct tep_record *record, int cpu, void *data)
{
	struct walk *walk = data;

	assert(walk->count < RECORDS);
	walk->offsets[walk->count++] = record->offset;
	return walk->stop_every && walk->count % walk->stop_every == 0 ? 7 : 0;
}

static void stopping_and_resuming_sees_each_record_once(struct tracecmd_input *input)
{
	static struct walk whole, pieces = { .stop_every = 999 }, back = { .stop_every = 999 };
	int result;

	assert(tracecmd_iterate_events(input, NULL, 0, note, &whole) == 0);
	assert(whole.count == RECORDS);
	assert(tracecmd_iterate_events(input, NULL, 0, note, &pieces) == 0 && !pieces.count);

	assert(tracecmd_iterate_reset(input) == 0);
	while ((result = tracecmd_iterate_events(input, NULL, 0, note, &pieces)))
		assert(result == 7 && pieces.count % 999 == 0);
	assert(!memcmp(whole.offsets, pieces.offsets, sizeof(whole.offsets)));

	assert(tracecmd_iterate_reset(input) == 0);
	while (tracecmd_iterate_events_reverse(input, NULL, 0, note, &back, back.count > 0))
		assert(back.count % 999 == 0);
	for (int i = 0; i < RECORDS; i++)
		assert(back.offsets[i] == whole.offsets[RECORDS - 1 - i]);
}

static int take_next_too(struct tracecmd_input *input, struct tep_record *record, int cpu,
			 void *data)
{
	struct tep_record *next = tracecmd_read_data(input, cpu);

	assert(!next || next->offset > record->offset);
	*(int *)data += next ? 2 : 1;
	tracecmd_free_record(next);
	return 0;
}

static void a_callback_may_read_on(struct tracecmd_input *input)
{
	int count = 0;

	tracecmd_iterate_reset(input);
	assert(tracecmd_iterate_events(input, NULL, 0, take_next_too, &count) == 0);
	assert(count == RECORDS);
}

static void bad_arguments_are_refused(struct tracecmd_input *input)
{
	assert(!tracecmd_open("/nonexistent/trace.dat", 0) && errno == ENOENT);
	assert(tracecmd_iterate_events(input, NULL, 0, NULL, NULL) == -1 && errno == EINVAL);
	assert(!tracecmd_read_data(input, -1) && !tracecmd_read_cpu_first(input, 4096));
	assert(!tracecmd_read_at(input, 1ull << 60, NULL));
	assert(!tracecmd_filter_add(input, "sched_switch:no_such_field==1", false));
	assert(!tracecmd_buffer_instance_handle(input, 0));
	tracecmd_free_record(NULL);
}

static void times_can_be_shifted(struct tracecmd_input *host, struct tracecmd_input *guest)
{
	unsigned long long first = tracecmd_get_first_ts(guest), offset;
	int mult, shift;

	assert(tracecmd_get_tsc2nsec(guest, &mult, &shift, &offset) == 0);
	assert(mult == 3 && shift == 1 && offset == 9);
	assert(tracecmd_get_tsc2nsec(host, NULL, NULL, NULL) == -1);
	assert(first == 1500);
	tracecmd_add_ts_offset(guest, -200);
	assert(tracecmd_get_first_ts(guest) == 1300);
}

static void guests_are_mapped_to_host_threads(struct tracecmd_input *host,
					      struct tracecmd_input *guest)
{
	struct tracecmd_input *both[] = { host, guest };
	const char *name;
	const int *pids;
	int cpus;

	assert(tracecmd_get_guest_cpumap(host, tracecmd_get_traceid(guest), &name, &cpus, &pids) ==
	       0);
	assert(!strcmp(name, "vm") && cpus == 2 && pids[1] == 501);
	assert(tracecmd_map_vcpus(both, 2) == 1);

	struct tracecmd_cpu_map *map = tracecmd_get_cpu_map(guest, 1);

	assert(map == tracecmd_map_find_by_host_pid(host, 501));
	assert(tracecmd_map_get_guest(map) == guest && tracecmd_map_get_host_pid(map) == 501);
	assert(!tracecmd_get_cpu_map(guest, 2) && !tracecmd_map_find_by_host_pid(guest, 502));
	tracecmd_map_set_private(map, &cpus);
	tracecmd_set_private(host, both);
	assert(tracecmd_map_get_private(map) == &cpus && tracecmd_get_private(host) == both);
}

static void instances_and_records_outlive_their_parent(struct tracecmd_input *guest)
{
	struct tracecmd_input *instance = tracecmd_buffer_instance_handle(guest, 0);

	assert(tracecmd_get_tep(instance) == tracecmd_get_tep(guest));
	tracecmd_close(guest);

	struct tep_record *record = tracecmd_read_cpu_first(instance, 0);

	assert(!strcmp(tep_find_event_by_record(tracecmd_get_tep(instance), record)->name,
		       "print"));
	tracecmd_close(instance);
	assert(!strcmp((char *)record->data + 16, "inner\n"));
	tracecmd_free_record(record);
}

int main(int argc, char **argv)
{
	struct tracecmd_input *host = tracecmd_open(argv[1], 0);
	struct tracecmd_input *guest = tracecmd_open_head(argv[2], TRACECMD_FL_LOAD_NO_PLUGINS);

	assert(host && guest && tracecmd_init_data(guest) == 0);
	stopping_and_resuming_sees_each_record_once(host);
	a_callback_may_read_on(host);
	bad_arguments_are_refused(host);
	times_can_be_shifted(host, guest);
	guests_are_mapped_to_host_threads(host, guest);
	instances_and_records_outlive_their_parent(guest);
	tracecmd_close(host);
	return 0;
}
