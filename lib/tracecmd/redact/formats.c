// SPDX-License-Identifier: MIT
#include "redact/formats.h"

#include "base/error.h"
#include "event/btf/facts.h"
#include "event/probe_origin.h"
#include "event/scan.h"
#include "trace-dat/meta/meta.h"

#define STANDARD_SYSTEMS \
	PROBE_SYSTEM " kprobes uprobes eprobes fprobes tracepoints synthetic user_events"
#define HARMLESS_VARIABLES "HZ " FACT_TRACING_THRESH " " FACT_BITMASK_LIST " " FACT_GRAPH_RETVAL

static void add_own_name(struct redactor *redactor, enum private_kind kind, const char *name,
			 size_t length, struct buf *out)
{
	stand_in_name(&redactor->stand_ins, kind, (struct field_span){ name, length }, out);
}

/* The two ends of a function's probe still look alike. */
static void add_event_name(struct redactor *redactor, const char *name, struct buf *out)
{
	const char *suffix = strrchr(name, '_');

	if (!suffix || suffix == name || !rules_match("_entry _return", suffix))
		suffix = name + strlen(name);
	add_own_name(redactor, PRIVATE_EVENT, name, (size_t)(suffix - name), out);
	buf_add_str(out, suffix);
}

struct format_writer {
	struct buf fields, text, arguments;
};

static void format_writer_deinit(struct format_writer *writer)
{
	buf_deinit(&writer->fields);
	buf_deinit(&writer->text);
	buf_deinit(&writer->arguments);
}

static void add_field(struct format_writer *writer, const struct field_rule *rule, const char *name)
{
	const struct tcmd_field *field = rule->field;
	const char *relative = field->flags & FIELD_RELATIVE ? "rel" : NULL;
	const char *conversion = "%s";
	bool is_signed = rule->action == ACTION_ARGUMENT ||
			 (rule->action == ACTION_COPY && field->flags & FIELD_SIGNED);

	buf_add_str(&writer->fields, "\tfield:");
	if (field->flags & FIELD_DYNAMIC)
		buf_printf(&writer->fields, "__%s_loc char[] %s", relative ?: "data", name);
	else if (!field_is_number(field))
		buf_printf(&writer->fields, "char %s[%.0u]", name, field->size);
	else
		buf_printf(&writer->fields, "%c%u %s", is_signed ? 's' : 'u', 8 * field->size,
			   name);
	buf_printf(&writer->fields, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", field->offset,
		   field->size, is_signed);
	if (rule->action == ACTION_COPY)
		return;
	if (rule->action == ACTION_ADDRESS)
		conversion = str_equal(field->c_type, "const char *") ? "%s" : "%pS";
	else if (field_is_number(field) && field->size == 8)
		conversion = is_signed ? "%lld" : "0x%llx";
	else if (field_is_number(field))
		conversion = is_signed ? "%d" : "0x%x";
	buf_printf(&writer->text, "%s%s=%s", writer->text.len ? " " : "", name, conversion);
	if (field->flags & FIELD_DYNAMIC)
		buf_printf(&writer->arguments, ", __get_%sstr(%s)", relative ? "rel_" : "", name);
	else
		buf_printf(&writer->arguments, ", %sREC->%s",
			   rule->action == ACTION_ADDRESS ? "(void *)" : "", name);
}

/* The event's own print format would decode stand-ins as if they were true values. */
static struct tcmd_error *write_format(struct redactor *redactor, const struct tcmd_event *event,
				       const struct event_rule *rule, struct buf *out)
{
	__attribute__((cleanup(format_writer_deinit))) struct format_writer writer = {};
	bool renames = rule->trust == TRUST_USER_NAMED, past_common = false;

	for (unsigned int i = 0; i < rule->count; i++) {
		const struct field_rule *field = &rule->fields[i];
		const char *name = field->field->name;
		cleanup_buf struct buf stand_in = {};

		if (field->action == ACTION_REMOVE)
			continue;
		if (field->action != ACTION_COPY && !past_common)
			buf_add_char(&writer.fields, '\n');
		past_common |= field->action != ACTION_COPY;
		if (renames && past_common &&
		    !rules_match("__probe_ip __probe_func __probe_ret_ip", name))
			add_own_name(redactor, PRIVATE_STRING, name, strlen(name), &stand_in);
		add_field(&writer, field, stand_in.len ? buf_str(&stand_in) : name);
		TRY(buf_error(&stand_in));
	}
	buf_add_str(out, "name: ");
	if (renames)
		add_event_name(redactor, event->name, out);
	else
		buf_add_str(out, event->name);
	buf_printf(out, "\nID: %u\nformat:\n%s%s\nprint fmt: \"%s\"%s\n", event->id,
		   buf_str(&writer.fields), past_common ? "" : "\n", buf_str(&writer.text),
		   buf_str(&writer.arguments));
	return buf_error(&writer.fields) ?: buf_error(&writer.text) ?: buf_error(&writer.arguments);
}

static struct tcmd_error *copy_format(struct redactor *redactor, const struct tcmd_event *event,
				      struct dat_meta *out)
{
	const struct event_rule *rule = redactor_rule(redactor, event);
	cleanup_buf struct buf text = {}, system = {};

	if (!rule)
		return error_nomem();
	if (rule->trust <= TRUST_KNOWN)
		return dat_meta_add_format(out, event->system, event->format, event->format_bytes);
	if (rule->trust == TRUST_USER_NAMED && !rules_match(STANDARD_SYSTEMS, event->system))
		add_own_name(redactor, PRIVATE_EVENT, event->system, strlen(event->system),
			     &system);
	else
		buf_add_str(&system, event->system);
	TRY(write_format(redactor, event, rule, &text));
	return buf_error(&text)		  ?:
		       buf_error(&system) ?:
		       dat_meta_add_format(out, buf_str(&system), text.data, text.len);
}

/* Formats that no record has still tell readers what kind of kernel it was. */
static bool is_needed(struct redactor *redactor, const struct tcmd_event *event)
{
	if (redactor->occurs[event->id])
		return true;
	if (event->role != EVENT_ROLE_NONE && rules_trust(event) == TRUST_KNOWN)
		return true;
	if (redactor->stand_ins.findings && rules_trust(event) == TRUST_USER_NAMED)
		findings_add_text(redactor->stand_ins.findings, PRIVATE_EVENT, event->name,
				  strlen(event->name));
	return false;
}

/* A script finds an event by its probe's description. The arguments and the predicate are cut off. */
static void add_probe(const struct tcmd_event *event, struct buf *lines)
{
	struct field_span spec = probe_origin_of(event);
	size_t length = 0;

	while (length < spec.length &&
	       (scan_is_word(spec.data[length]) || strchr(":.*?%-", spec.data[length])))
		length++;
	if (length && rules_trust(event) != TRUST_USER_NAMED)
		buf_printf(lines, "%u %.*s\n", event->id, (int)length, spec.data);
}

/* The kernel's other variables are addresses. */
static bool is_harmless_fact(struct scan line, const struct buf *formats)
{
	struct scan kind = scan_until(&line, ' '), name = scan_until(&line, ' ');
	cleanup_free char *word = strndup(name.at, scan_left(name));

	if (scan_equals(kind, "variable"))
		return word && rules_match(HARMLESS_VARIABLES, word);
	if (scan_equals(kind, "member"))
		return true;
	return (scan_equals(kind, "enum") || scan_equals(kind, "sizeof")) && formats->len &&
	       memmem(formats->data, formats->len, name.at, scan_left(name));
}

static struct tcmd_error *copy_facts(const struct dat_meta *meta, struct dat_meta *out)
{
	const struct dat_span *facts = dat_meta_blob(meta, FACTS_BLOB_TAG);
	cleanup_buf struct buf formats = {}, kept = {};

	if (!facts)
		return NULL;
	for (size_t i = 0; i < out->format_count; i++)
		buf_add_str(&formats, strstr(out->formats[i].text.data, "print fmt:") ?: "");
	for (struct scan all = scan_of(facts->data, facts->size), line; scan_line(&all, &line);) {
		if (is_harmless_fact(line, &formats))
			buf_printf(&kept, "%.*s\n", (int)scan_left(line), line.at);
	}
	return buf_error(&formats)	?:
		       buf_error(&kept) ?:
		       dat_meta_set_blob(out, FACTS_BLOB_TAG, buf_str(&kept), kept.len);
}

struct tcmd_error *redactor_copy_formats(struct redactor *redactor,
					 const struct tcmd_catalog *catalog, struct dat_meta *out)
{
	cleanup_buf struct buf probes = {};

	for (size_t i = 0; i < catalog->event_count; i++) {
		const struct tcmd_event *event = &catalog->events[i];

		if (!is_needed(redactor, event))
			continue;
		TRY(copy_format(redactor, event, out));
		add_probe(event, &probes);
	}
	TRY(buf_error(&probes));
	if (probes.len)
		TRY(dat_meta_set_blob(out, PROBE_ORIGIN_TAG, probes.data, probes.len));
	return copy_facts(catalog->meta, out);
}
