// SPDX-License-Identifier: MIT
#include "trace-dat/meta/options.h"

#include "base/buf.h"
#include "base/cleanup.h"
#include "trace-dat/meta/blocks.h"
#include "trace-dat/meta/lists.h"

#define SHIFT_INTERPOLATE 1u
#define SAMPLE_BYTES 24
#define TSC2NSEC_BYTES 16

static struct bytes option_bytes(const struct dat_meta *meta, const struct dat_option *option)
{
	return bytes_over(option->data.data, option->data.size, meta->big_endian, "option");
}

static struct tcmd_error *malformed(const struct dat_option *option)
{
	return error_new(CORRUPT, "option %u, of %zu bytes, is malformed", option->id,
			 option->data.size);
}

struct tcmd_error *dat_guest_parse(const struct dat_meta *meta, const struct dat_option *option,
				   struct dat_guest *ret)
{
	struct bytes in = option_bytes(meta, option);
	struct dat_guest guest = {};

	if (!bytes_cstr(&in, &guest.name) || !bytes_u64(&in, &guest.trace_id) ||
	    !bytes_u32(&in, &guest.cpu_count) || guest.cpu_count > DAT_MAX_CPUS)
		return malformed(option);

	cleanup_free int32_t *pids = calloc(guest.cpu_count + 1, sizeof(*pids));

	if (!pids)
		return error_nomem();
	memset(pids, 0xff, guest.cpu_count * sizeof(*pids));
	for (uint32_t i = 0; i < guest.cpu_count; i++) {
		uint32_t cpu, pid;

		if (!bytes_u32(&in, &cpu) || !bytes_u32(&in, &pid) || cpu >= guest.cpu_count)
			return malformed(option);
		pids[cpu] = (int32_t)pid;
	}
	guest.pids = take_ptr(pids);
	*ret = guest;
	return NULL;
}

void dat_time_shift_deinit(struct dat_time_shift *shift)
{
	for (uint32_t i = 0; shift->cpus && i < shift->cpu_count; i++)
		free(shift->cpus[i].samples);
	free(shift->cpus);
	*shift = (struct dat_time_shift){};
}

static int compare_samples(const void *left, const void *right)
{
	const struct dat_shift_sample *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

static void sort_samples(struct dat_shift_cpu *cpu)
{
	uint32_t kept = 0;

	qsort(cpu->samples, cpu->count, sizeof(*cpu->samples), compare_samples);
	for (uint32_t i = 0; i < cpu->count; i++)
		if (!kept || cpu->samples[kept - 1].time != cpu->samples[i].time)
			cpu->samples[kept++] = cpu->samples[i];
	cpu->count = kept;
}

/* The option stores each member of the samples as an array of its own. */
static bool read_column(struct bytes *in, struct dat_shift_cpu *cpu, size_t member_offset)
{
	for (uint32_t i = 0; i < cpu->count; i++)
		if (!bytes_u64(in, (uint64_t *)((char *)&cpu->samples[i] + member_offset)))
			return false;
	return true;
}

static void write_column(struct buf *out, const struct dat_shift_cpu *cpu, size_t member_offset,
			 bool big_endian)
{
	for (uint32_t i = 0; i < cpu->count; i++)
		buf_add_uint(out, *(uint64_t *)((char *)&cpu->samples[i] + member_offset), 8,
			     big_endian);
}

#define COLUMN(member) offsetof(struct dat_shift_sample, member)

/* On failure too, the caller deinitialises @shift. */
static struct tcmd_error *parse_time_shift(const struct dat_meta *meta,
					   const struct dat_option *option,
					   struct dat_time_shift *shift)
{
	struct bytes in = option_bytes(meta, option);
	uint32_t flags;

	if (!bytes_u64(&in, &shift->peer_trace_id) || !bytes_u32(&in, &flags) ||
	    !bytes_u32(&in, &shift->cpu_count) || shift->cpu_count > DAT_MAX_CPUS)
		return malformed(option);
	shift->interpolate = flags & SHIFT_INTERPOLATE;
	shift->cpus = calloc(shift->cpu_count + 1, sizeof(*shift->cpus));
	if (!shift->cpus)
		return error_nomem();
	for (struct dat_shift_cpu *cpu = shift->cpus; cpu < shift->cpus + shift->cpu_count; cpu++) {
		if (!bytes_u32(&in, &cpu->count) || cpu->count > bytes_left(&in) / SAMPLE_BYTES)
			return malformed(option);
		cpu->samples = calloc(cpu->count + 1, sizeof(*cpu->samples));
		if (!cpu->samples)
			return error_nomem();
		read_column(&in, cpu, COLUMN(time));
		read_column(&in, cpu, COLUMN(offset));
		read_column(&in, cpu, COLUMN(scale));
	}

	bool has_fractions = bytes_left(&in);

	for (uint32_t i = 0; i < shift->cpu_count; i++) {
		if (has_fractions && !read_column(&in, &shift->cpus[i], COLUMN(fraction_bits)))
			return malformed(option);
		sort_samples(&shift->cpus[i]);
	}
	return NULL;
}

struct tcmd_error *dat_meta_time_shift(const struct dat_meta *meta, struct dat_time_shift *ret)
{
	const struct dat_option *option = dat_meta_option(meta, DAT_OPT_TIME_SHIFT);

	*ret = (struct dat_time_shift){};

	struct tcmd_error *err = option ? parse_time_shift(meta, option, ret) : NULL;

	if (err)
		dat_time_shift_deinit(ret);
	return err;
}

static bool is_integer(const char *text)
{
	char *end;

	(void)strtoull(text, &end, 0);
	return end != text && (!*end || *end == '\n');
}

static struct tcmd_error *check_option(const struct dat_meta *meta, const struct dat_option *option)
{
	struct dat_time_shift shift = {};
	struct dat_guest guest = {};
	struct tcmd_error *err;
	bool valid = true;

	switch (option->id) {
	case DAT_OPT_DONE:
	case DAT_OPT_BUFFER:
	case DAT_OPT_CPUCOUNT:
	case DAT_OPT_STRINGS ... DAT_OPT_BTF:
	case DAT_OPT_MODULES:
	case DAT_OPT_EXTRA_BLOCK:
	case DAT_OPT_V6_INDEX:
		valid = false;
		break;
	case DAT_OPT_DATE:
	case DAT_OPT_OFFSET:
		valid = is_integer(option->data.data);
		break;
	case DAT_OPT_CPUSTAT:
		valid = option->data.size > 0;
		break;
	case DAT_OPT_TRACEID:
		valid = option->data.size >= sizeof(uint64_t);
		break;
	case DAT_OPT_TSC2NSEC:
		valid = option->data.size >= TSC2NSEC_BYTES &&
			load_u32(option->data.data + 4, meta->big_endian) < 64;
		break;
	case DAT_OPT_TIME_SHIFT:
		err = parse_time_shift(meta, option, &shift);
		dat_time_shift_deinit(&shift);
		return err;
	case DAT_OPT_GUEST:
		err = dat_guest_parse(meta, option, &guest);
		free(guest.pids);
		return err;
	default:
		break;
	}
	return valid ? NULL : malformed(option);
}

struct tcmd_error *dat_meta_add_option(struct dat_meta *meta, uint16_t id, const void *data,
				       size_t size)
{
	if (meta->option_count == DAT_MAX_OPTIONS)
		return error_new(LIMIT, "more options than the limit of %u", DAT_MAX_OPTIONS);
	if (!dat_list_reserve(&meta->options, meta->option_count, sizeof(*meta->options)))
		return error_nomem();

	struct dat_option option = { id, dat_span_copy(data, size) };
	struct tcmd_error *err = option.data.data ? check_option(meta, &option) : error_nomem();

	if (err)
		dat_span_free(option.data);
	else
		meta->options[meta->option_count++] = option;
	return err;
}

struct tcmd_error *dat_meta_add_option_text(struct dat_meta *meta, uint16_t id, const char *text)
{
	return dat_meta_add_option(meta, id, text, strlen(text) + 1);
}

void dat_meta_remove_options(struct dat_meta *meta, uint16_t id)
{
	size_t kept = 0;

	for (size_t i = 0; i < meta->option_count; i++) {
		if (meta->options[i].id == id)
			dat_span_free(meta->options[i].data);
		else
			meta->options[kept++] = meta->options[i];
	}
	meta->option_count = kept;
}

const struct dat_option *dat_meta_option(const struct dat_meta *meta, uint16_t id)
{
	for (size_t i = meta->option_count; i-- > 0;)
		if (meta->options[i].id == id)
			return &meta->options[i];
	return NULL;
}

static struct tcmd_error *replace_option(struct dat_meta *meta, uint16_t id,
					 const struct buf *payload)
{
	TRY(buf_error(payload));
	dat_meta_remove_options(meta, id);
	return dat_meta_add_option(meta, id, payload->data, payload->len);
}

uint64_t dat_meta_trace_id(const struct dat_meta *meta)
{
	const struct dat_option *option = dat_meta_option(meta, DAT_OPT_TRACEID);

	return option ? load_u64(option->data.data, meta->big_endian) : 0;
}

struct tcmd_error *dat_meta_set_trace_id(struct dat_meta *meta, uint64_t id)
{
	cleanup_buf struct buf out = {};

	buf_add_uint(&out, id, 8, meta->big_endian);
	return replace_option(meta, DAT_OPT_TRACEID, &out);
}

struct dat_tsc2nsec dat_meta_tsc2nsec(const struct dat_meta *meta)
{
	const struct dat_option *option = dat_meta_option(meta, DAT_OPT_TSC2NSEC);

	if (!option)
		return (struct dat_tsc2nsec){};
	return (struct dat_tsc2nsec){ .mult = load_u32(option->data.data, meta->big_endian),
				      .shift = load_u32(option->data.data + 4, meta->big_endian),
				      .offset = load_u64(option->data.data + 8, meta->big_endian) };
}

struct tcmd_error *dat_meta_set_tsc2nsec(struct dat_meta *meta, const struct dat_tsc2nsec *tsc)
{
	cleanup_buf struct buf out = {};

	buf_add_uint(&out, tsc->mult, 4, meta->big_endian);
	buf_add_uint(&out, tsc->shift, 4, meta->big_endian);
	buf_add_uint(&out, tsc->offset, 8, meta->big_endian);
	return replace_option(meta, DAT_OPT_TSC2NSEC, &out);
}

struct tcmd_error *dat_meta_add_guest(struct dat_meta *meta, const struct dat_guest *guest)
{
	cleanup_buf struct buf out = {};

	buf_add(&out, guest->name, strlen(guest->name) + 1);
	buf_add_uint(&out, guest->trace_id, 8, meta->big_endian);
	buf_add_uint(&out, guest->cpu_count, 4, meta->big_endian);
	for (uint32_t cpu = 0; cpu < guest->cpu_count; cpu++) {
		buf_add_uint(&out, cpu, 4, meta->big_endian);
		buf_add_uint(&out, (uint32_t)guest->pids[cpu], 4, meta->big_endian);
	}
	return buf_error(&out) ?: dat_meta_add_option(meta, DAT_OPT_GUEST, out.data, out.len);
}

struct tcmd_error *dat_meta_set_time_shift(struct dat_meta *meta,
					   const struct dat_time_shift *shift)
{
	cleanup_buf struct buf out = {};
	bool big_endian = meta->big_endian;

	buf_add_uint(&out, shift->peer_trace_id, 8, big_endian);
	buf_add_uint(&out, shift->interpolate ? SHIFT_INTERPOLATE : 0, 4, big_endian);
	buf_add_uint(&out, shift->cpu_count, 4, big_endian);
	for (uint32_t i = 0; i < shift->cpu_count; i++) {
		buf_add_uint(&out, shift->cpus[i].count, 4, big_endian);
		write_column(&out, &shift->cpus[i], COLUMN(time), big_endian);
		write_column(&out, &shift->cpus[i], COLUMN(offset), big_endian);
		write_column(&out, &shift->cpus[i], COLUMN(scale), big_endian);
	}
	for (uint32_t i = 0; i < shift->cpu_count; i++)
		write_column(&out, &shift->cpus[i], COLUMN(fraction_bits), big_endian);
	return replace_option(meta, DAT_OPT_TIME_SHIFT, &out);
}

uint64_t dat_statistic(const char *text, const char *label)
{
	uint64_t sum = 0;

	for (const char *line = text; *line; line += strspn(line, "\n")) {
		if (str_has_prefix(line, label))
			sum += strtoull(line + strlen(label), NULL, 10);
		line = strchrnul(line, '\n');
	}
	return sum;
}

uint64_t dat_meta_statistic(const struct dat_meta *meta, const char *label)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < meta->option_count; i++) {
		if (meta->options[i].id == DAT_OPT_CPUSTAT)
			sum += dat_statistic(meta->options[i].data.data, label);
	}
	return sum;
}
