/* SPDX-License-Identifier: MIT */
/*
 * The interface of upstream's libtracecmd 1.5 (trace-cmd 3.4), with the same
 * ABI. See libtracecmd-compat(3). New programs will find <tracereel/cursor.h>
 * easier to use.
 *
 * Failures give NULL or -1 and set errno.
 *
 * Threads: tracecmd_read_*() and tracecmd_free_record() may be called from
 * several threads at once. Other calls on one file's handles must not overlap
 * with any call on them.
 */
#ifndef TRACEREEL_TRACE_CMD_H
#define TRACEREEL_TRACE_CMD_H

#include <sched.h>
#include <stdbool.h>

#include <event-parse.h>
#include <tracefs.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* One buffer of an open file, with a read position on each CPU. */
struct tracecmd_input;
struct tracecmd_filter;
/* The link between one CPU of a guest and the host thread that runs it. */
struct tracecmd_cpu_map;

enum tracecmd_open_flags {
	TRACECMD_FL_LOAD_NO_PLUGINS = 1,
	TRACECMD_FL_LOAD_NO_SYSTEM_PLUGINS = 2,
};

enum tracecmd_section_flags {
	TRACECMD_SEC_FL_COMPRESS = 1,
};

enum tracecmd_filters {
	TRACECMD_FILTER_NONE = TEP_ERRNO__NO_FILTER,
	TRACECMD_FILTER_NOT_FOUND = TEP_ERRNO__FILTER_NOT_FOUND,
	TRACECMD_FILTER_MISS = TEP_ERRNO__FILTER_MISS,
	TRACECMD_FILTER_MATCH = TEP_ERRNO__FILTER_MATCH,
};

/* What is written to standard error. By default only damage to a file is. */
void tracecmd_set_loglevel(enum tep_loglevel level);

/* Open a file's top buffer. On success, the handle owns @fd. */
struct tracecmd_input *tracecmd_open(const char *path, int flags);
struct tracecmd_input *tracecmd_open_fd(int fd, int flags);
void tracecmd_close(struct tracecmd_input *handle);

/* Opening in two steps. The second gives 0, or 1 if the buffer holds latency text. */
struct tracecmd_input *tracecmd_open_head(const char *path, int flags);
int tracecmd_init_data(struct tracecmd_input *handle);

/* The file's instances. Their handles are closed like any other, in any order. */
int tracecmd_buffer_instances(struct tracecmd_input *handle);
const char *tracecmd_buffer_instance_name(struct tracecmd_input *handle, int index);
struct tracecmd_input *tracecmd_buffer_instance_handle(struct tracecmd_input *handle, int index);

/* Shared by the file's handles, and valid until the last is closed. */
struct tep_handle *tracecmd_get_tep(struct tracecmd_input *handle);
unsigned long long tracecmd_get_traceid(struct tracecmd_input *handle);
unsigned long long tracecmd_get_first_ts(struct tracecmd_input *handle);
void tracecmd_add_ts_offset(struct tracecmd_input *handle, long long offset);
int tracecmd_get_tsc2nsec(struct tracecmd_input *handle, int *mult, int *shift,
			  unsigned long long *offset);

void tracecmd_set_private(struct tracecmd_input *handle, void *data);
void *tracecmd_get_private(struct tracecmd_input *handle);

/*
 * Each read leaves the CPU's position after the record, which stays valid
 * until it is freed. @offset is that of a record read earlier from this buffer.
 */
struct tep_record *tracecmd_read_cpu_first(struct tracecmd_input *handle, int cpu);
struct tep_record *tracecmd_read_data(struct tracecmd_input *handle, int cpu);
struct tep_record *tracecmd_read_at(struct tracecmd_input *handle, unsigned long long offset,
				    int *cpu);
void tracecmd_free_record(struct tep_record *record);

/*
 * Call @callback, which may be NULL if there are followers, for each record in
 * time order, from the present positions on. The record lasts for the call.
 * A non-zero result ends the iteration and is returned; calling again resumes.
 * @cpus, of @cpu_size bytes, may be NULL for all.
 */
int tracecmd_iterate_events(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
			    int (*callback)(struct tracecmd_input *, struct tep_record *, int,
					    void *),
			    void *data);

/* The callback's CPU number counts on across the handles; the record has the real one. */
int tracecmd_iterate_events_multi(struct tracecmd_input **handles, int count,
				  int (*callback)(struct tracecmd_input *, struct tep_record *, int,
						  void *),
				  void *data);

/* Newest first: from the end, or with @resume from the present positions. */
int tracecmd_iterate_events_reverse(struct tracecmd_input *handle, cpu_set_t *cpus, int cpu_size,
				    int (*callback)(struct tracecmd_input *, struct tep_record *,
						    int, void *),
				    void *data, bool resume);

/* Rewind every CPU. */
int tracecmd_iterate_reset(struct tracecmd_input *handle);

/* Have the iterators call @callback for one event, before their own. @system may be NULL. */
int tracecmd_follow_event(struct tracecmd_input *handle, const char *system, const char *name,
			  int (*callback)(struct tracecmd_input *, struct tep_event *,
					  struct tep_record *, int, void *),
			  void *data);

/* The same for each record that follows a loss, whatever the filters say. */
int tracecmd_follow_missed_events(struct tracecmd_input *handle,
				  int (*callback)(struct tracecmd_input *, struct tep_event *,
						  struct tep_record *, int, void *),
				  void *data);

/* Give the iterators a rule, as for "report -F". The handle owns the result. */
struct tracecmd_filter *tracecmd_filter_add(struct tracecmd_input *handle, const char *rule,
					    bool exclude);

/* What a host's file knows of the guest with @trace_id. The results may be NULL. */
int tracecmd_get_guest_cpumap(struct tracecmd_input *handle, unsigned long long trace_id,
			      const char **name, int *vcpu_count, const int **cpu_pid);

/* Link the host @handles[0] with those of the rest that are its guests, and count them. */
int tracecmd_map_vcpus(struct tracecmd_input **handles, int count);
struct tracecmd_cpu_map *tracecmd_get_cpu_map(struct tracecmd_input *guest, int cpu);
struct tracecmd_cpu_map *tracecmd_map_find_by_host_pid(struct tracecmd_input *handle, int host_pid);
struct tracecmd_input *tracecmd_map_get_guest(struct tracecmd_cpu_map *map);
int tracecmd_map_get_host_pid(struct tracecmd_cpu_map *map);
void tracecmd_map_set_private(struct tracecmd_cpu_map *map, void *data);
void *tracecmd_map_get_private(struct tracecmd_cpu_map *map);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
