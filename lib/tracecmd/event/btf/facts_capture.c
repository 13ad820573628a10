// SPDX-License-Identifier: MIT
/* Gathering facts from the running kernel. */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "event/btf/facts.h"
#include "event/btf/member.h"
#include "trace-dat/meta/meta.h"

struct capture {
	struct map wanted; /* by fact_key(); the value is set once the fact is written */
	struct buf members; /* the paths of those wanted, each with its NUL */
	struct buf text;
};

static void want(struct capture *capture, enum fact_kind kind, const char *name, size_t length)
{
	if (!map_put(&capture->wanted, fact_key(kind, name, length)))
		capture->text.failed = true;
}

static void write_fact(struct capture *capture, enum fact_kind kind, const char *name,
		       int64_t value)
{
	static const char *const words[] = FACT_KIND_WORDS;

	buf_printf(&capture->text, "%s %s %" PRId64 "\n", words[kind], name, value);
}

static void offer(struct capture *capture, enum fact_kind kind, const char *name, int64_t value)
{
	struct map_entry *entry = map_find(&capture->wanted, fact_key(kind, name, strlen(name)));

	if (entry && !entry->value++)
		write_fact(capture, kind, name, value);
}

static const char *skip_string(const char *at)
{
	for (at++; *at && *at != '"'; at++)
		at += at[0] == '\\' && at[1];
	return at + (*at == '"');
}

static bool follows(const char *text, const char *at, const char *words)
{
	size_t length = strlen(words);

	return (size_t)(at - text) >= length && memcmp(at - length, words, length) == 0;
}

static bool is_type_word(const char *name, size_t length)
{
	static const char *const words[] = {
		"REC",	    "char", "int", "long", "short", "struct",
		"unsigned", "void", "u8",  "u16",  "u32",   "u64",
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strlen(words[i]) == length && memcmp(words[i], name, length) == 0)
			return true;
	}
	return follows(name, name + length, "_t");
}

/* Wanting too much does no harm, but wanting nothing saves reading BTF. */
static void want_names(struct capture *capture, const char *text)
{
	for (const char *at = text; *at;) {
		const char *name = at;

		while (isalnum((unsigned char)*at) || *at == '_')
			at++;

		size_t length = (size_t)(at - name);

		if (!length)
			at = *at == '"' ? skip_string(at) : at + 1;
		else if (str_has_prefix(name, "__get_"))
			at = strchrnul(at, ')');
		else if (follows(text, name, "struct "))
			want(capture, FACT_STRUCT_SIZE, name, length);
		else if (!isdigit((unsigned char)*name) && *at != '(' &&
			 !follows(text, name, "->") && !is_type_word(name, length))
			want(capture, FACT_ENUM, name, length);
	}
}

/* The declaration "field:TYPE NAME;" gives the type of a field whose members are printed. */
static void want_member(struct capture *capture, const char *format, const char *name,
			size_t length)
{
	char ending[64], c_type[64], path[MEMBER_PATH_BYTES];

	snprintf(ending, sizeof(ending), " %.*s;", (int)length, name);

	const char *end = strstr(format, ending);
	const char *colon = end ? memrchr(format, ':', (size_t)(end - format)) : NULL;

	if (!colon)
		return;
	snprintf(c_type, sizeof(c_type), "%.*s", (int)(end - colon - 1), colon + 1);
	if (!member_path(c_type, name + length, path))
		return;
	want(capture, FACT_MEMBER, path, strlen(path));
	buf_add(&capture->members, path, strlen(path) + 1);
}

static void want_members(struct capture *capture, const char *format)
{
	for (const char *at = format; (at = strstr(at, "REC->"));) {
		const char *name = at += strlen("REC->");

		while (isalnum((unsigned char)*at) || *at == '_')
			at++;
		if (*at == '.')
			want_member(capture, format, name, (size_t)(at - name));
	}
}

static void offer_enumerator(void *capture, const char *name, int64_t value)
{
	offer(capture, FACT_ENUM, name, value);
}

static void offer_structure(void *capture, const char *name, uint32_t bytes)
{
	offer(capture, FACT_STRUCT_SIZE, name, bytes);
}

static void capture_types(struct capture *capture)
{
	static const struct btf_visitor visitor = { offer_enumerator, offer_structure };
	cleanup_btf_set struct btf_set btf = {};

	/* A kernel without BTF is still worth recording. */
	tcmd_error_destroy(btf_set_add_kernel(&btf));
	vec_for_each(file, &btf.files)
		btf_file_visit(file, &visitor, capture);
	if (capture->members.len)
		tcmd_error_destroy(btf_set_index(&btf));
	for (size_t at = 0; at < capture->members.len;
	     at += strlen(capture->members.data + at) + 1) {
		int64_t place;

		if (member_find(&btf, capture->members.data + at, &place))
			offer(capture, FACT_MEMBER, capture->members.data + at, place);
	}
}

static uint64_t symbol_address(struct dat_span kallsyms, const char *name)
{
	cleanup_buf struct buf ending = {};

	buf_printf(&ending, " %s\n", name);

	const char *found = strstr(kallsyms.data, buf_str(&ending));

	if (!found)
		return 0;
	while (found > kallsyms.data && found[-1] != '\n')
		found--;
	return strtoull(found, NULL, 16);
}

static bool read_exactly(int fd, void *data, size_t bytes, uint64_t offset)
{
	return pread(fd, data, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool read_kernel_long(uint64_t address, long *ret)
{
	cleanup_close int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;

	if (fd < 0 || !read_exactly(fd, &header, sizeof(header), 0) ||
	    header.e_phentsize != sizeof(segment))
		return false;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (!read_exactly(fd, &segment, sizeof(segment),
				  header.e_phoff + i * sizeof(segment)))
			return false;
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return read_exactly(fd, ret, sizeof(*ret),
					    segment.p_offset + (address - segment.p_vaddr));
	}
	return false;
}

static struct tcmd_error *capture_variables(struct capture *capture, const struct dat_meta *meta)
{
	/* Only what is set once at boot: the value must hold for the whole recording. */
	static const char *const names[] = {
		"vmemmap_base",	 "page_offset_base", "vmalloc_base", "phys_base",
		"memstart_addr", "mem_map",	     "vmemmap",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct dat_span kallsyms;
		long value;

		if (!map_find(&capture->wanted, fact_key(FACT_ENUM, names[i], strlen(names[i]))))
			continue;
		TRY(dat_meta_text(meta, DAT_TEXT_KALLSYMS, &kallsyms));

		uint64_t address = symbol_address(kallsyms, names[i]);

		if (address && read_kernel_long(address, &value))
			write_fact(capture, FACT_VARIABLE, names[i], value);
	}
	return NULL;
}

/* The coarse clocks advance once a jiffy. */
static void capture_hz(struct capture *capture)
{
	struct timespec jiffy;

	if (clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy) == 0 && jiffy.tv_nsec > 0)
		write_fact(capture, FACT_VARIABLE, "HZ",
			   ((int64_t)NS_PER_S + jiffy.tv_nsec / 2) / jiffy.tv_nsec);
}

static void capture_deinit(struct capture *capture)
{
	map_deinit(&capture->wanted);
	buf_deinit(&capture->members);
	buf_deinit(&capture->text);
}

struct tcmd_error *facts_capture(struct dat_meta *meta, const char *known)
{
	__attribute__((cleanup(capture_deinit))) struct capture capture = {};

	for (size_t i = 0; i < meta->format_count; i++) {
		const char *line = strstr(meta->formats[i].text.data, "\nprint fmt:");

		want_names(&capture, line ? strchr(line, ':') : "");
		want_members(&capture, meta->formats[i].text.data);
	}
	buf_add_str(&capture.text, known);
	capture_hz(&capture);
	TRY(capture_variables(&capture, meta));
	if (capture.wanted.count)
		capture_types(&capture);
	TRY(buf_error(&capture.text));
	return dat_meta_set_blob(meta, FACTS_BLOB_TAG, capture.text.data, capture.text.len);
}
