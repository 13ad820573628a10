// SPDX-License-Identifier: MIT
#include "redact/stand_ins.h"

#include <xxhash.h>

#include "base/bytes.h"
#include "event/scan.h"

#define MAX_PATH_PARTS 16
#define KIND_BITS 8

/* Linux's numbers and sizes, which are the same on every architecture. */
#define FAMILY_INET 2
#define FAMILY_INET6 10
#define IPV4_BYTES 4
#define IPV6_BYTES 16
#define SOCKADDR_IN6_BYTES 28

void stand_ins_deinit(struct stand_ins *set)
{
	map_deinit(&set->names);
	map_deinit(&set->numbers);
	map_deinit(&set->ports);
	map_deinit(&set->networks);
}

/* In a @pattern, # stands for a number. */
static bool matches(const char *pattern, struct field_span name)
{
	struct scan rest = scan_of(name.data, name.length);

	for (; *pattern && scan_left(rest); pattern++) {
		uint32_t number;

		if (*pattern == '#' ?
			    !scan_is_digit(*rest.at) || !scan_decimal(&rest, 99999, &number) :
			    *pattern != *rest.at++)
			return false;
	}
	return !*pattern && !scan_left(rest);
}

/* The analyses know the recorder by its name. */
static bool is_standard_thread(struct field_span name)
{
	static const char *const patterns[] = {
		"<idle>",	"<...>",	"swapper",	 "swapper/#",	"kworker/#:#",
		"kworker/#:#H", "kworker/u#:#", "ksoftirqd/#",	 "migration/#", "ktimers/#",
		"cpuhp/#",	"irq_work/#",	"idle_inject/#", "watchdog/#",	"rcuc/#",
		"rcub/#",	"rcuog/#",	"rcuop/#",	 "rcu_preempt", "rcu_sched",
		"kthreadd",	"kswapd#",	"kcompactd#",	 "khugepaged",	"ksmd",
		"khungtaskd",	"oom_reaper",	"osnoise/#",	 "timerlat/#",	"hwlatd",
		"trace-cmd",	"trace-agent",	"tcmd-commit",	 "tcmd-finish", "tcmd-pack",
		"tcmd-stacks",	"tcmd-tasks",	"tcmd-watch",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (matches(patterns[i], name))
			return true;
	}
	return false;
}

static const char *word_for(enum private_kind kind)
{
	static const char *const words[PRIVATE_KINDS] = {
		[PRIVATE_HOST] = "host",     [PRIVATE_TASK] = "task",	[PRIVATE_CGROUP] = "group",
		[PRIVATE_MARKER] = "marker", [PRIVATE_EVENT] = "event", [PRIVATE_BUFFER] = "buffer",
	};

	return words[kind] ?: "name";
}

/* A name keeps the word of the kind that it first came as, so a program's file is named as its task. */
static bool add_word(struct stand_ins *set, enum private_kind kind, struct field_span name,
		     struct buf *out)
{
	struct map_entry *entry = map_put(&set->names, XXH3_64bits(name.data, name.length));

	set->failed |= !entry;
	if (!entry)
		return false;
	if (!entry->value && is_standard_thread(name))
		entry->value = UINT64_MAX;
	if (!entry->value)
		entry->value = (uint64_t)++set->name_counts[kind] << KIND_BITS | kind;
	if (entry->value == UINT64_MAX) {
		buf_add(out, name.data, name.length);
		return false;
	}
	buf_printf(out, "%s%u", word_for((uint8_t)entry->value),
		   (uint32_t)(entry->value >> KIND_BITS));
	return true;
}

void stand_in_name(struct stand_ins *set, enum private_kind kind, struct field_span name,
		   struct buf *out)
{
	if (name.length && add_word(set, kind, name, out))
		findings_add_text(set->findings, kind, name.data, name.length);
}

void stand_in_path(struct stand_ins *set, enum private_kind kind, struct field_span path,
		   struct buf *out)
{
	struct scan rest = scan_of(path.data, path.length);
	bool is_private = false;

	for (int parts = 1; scan_left(rest); parts++) {
		struct scan part = scan_until(&rest, parts < MAX_PATH_PARTS ? '/' : '\0');

		if (scan_equals(part, ".") || scan_equals(part, ".."))
			buf_add(out, part.at, scan_left(part));
		else if (scan_left(part))
			is_private |= add_word(
				set, kind, (struct field_span){ part.at, scan_left(part) }, out);
		if (part.end < rest.end)
			buf_add_char(out, '/');
	}
	if (is_private)
		findings_add_text(set->findings, kind, path.data, path.length);
}

/* From 1. */
static uint64_t serial_of(struct stand_ins *set, struct map *serials, uint64_t key)
{
	struct map_entry *entry = map_put(serials, key);

	set->failed |= !entry;
	if (entry && !entry->value)
		entry->value = serials->count;
	return entry ? entry->value : 0;
}

uint64_t stand_in_number(struct stand_ins *set, enum private_kind kind, uint64_t value,
			 unsigned int bytes, const char *place)
{
	if (!value)
		return 0;
	findings_add_value(set->findings, kind, value, place);
	if (bytes < 4)
		return serial_of(set, &set->ports, value);
	return (bytes == 8 ? 0xdead00000000 : 0xde000000) + serial_of(set, &set->numbers, value);
}

static void add_address(struct stand_ins *set, const char *address, size_t bytes, const char *place,
			char *out)
{
	size_t zeros = 0, serial_bytes = MIN(bytes, 3);

	while (zeros < bytes && !address[zeros])
		zeros++;
	if (zeros == bytes)
		return;

	uint64_t key = XXH3_64bits(address, bytes), serial = serial_of(set, &set->networks, key);

	findings_add_value(set->findings, PRIVATE_NETWORK, key, place);
	/* 240.0.0.0/4 and 2001:db8::/32 are in use nowhere. */
	if (bytes == IPV4_BYTES)
		out[0] = (char)240;
	if (bytes == IPV6_BYTES)
		store_u32(out, 0x20010db8, true);
	for (size_t i = 1; i <= serial_bytes; i++, serial >>= 8)
		out[bytes - i] = (char)serial;
}

void stand_in_network(struct stand_ins *set, struct field_span address, bool big_endian,
		      const char *place, char *out)
{
	uint16_t family =
		address.length >= SOCKADDR_IN6_BYTES ? load_u16(address.data, big_endian) : 0;

	if (family != FAMILY_INET && family != FAMILY_INET6)
		return add_address(set, address.data, address.length, place, out);

	uint64_t port =
		stand_in_number(set, PRIVATE_NETWORK, load_u16(address.data + 2, true), 2, place);

	store_u16(out, family, big_endian);
	store_u16(out + 2, (uint16_t)port, true);
	if (family == FAMILY_INET)
		add_address(set, address.data + 4, IPV4_BYTES, place, out + 4);
	else
		add_address(set, address.data + 8, IPV6_BYTES, place, out + 8);
}
