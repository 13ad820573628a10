// SPDX-License-Identifier: MIT
/* Expanding macros, and those that belong to no driver. */
#include "print/macros.h"

#include "print/compiler.h"

#define MAX_PARAMETERS 8

/* clang-format off */
static const struct macro macros_general[] = {
	MACRO(str_yes_no, "v", v ? "yes" : "no"),
	MACRO(str_on_off, "v", v ? "on" : "off"),
	MACRO(str_true_false, "v", v ? "true" : "false"),
	MACRO(str_read_write, "v", v ? "read" : "write"),
	MACRO(str_enable_disable, "v", v ? "enable" : "disable"),
	MACRO(str_enabled_disabled, "v", v ? "enabled" : "disabled"),
	MACRO(order_base_2, "n", n > 1 ? ilog2_u64(n - 1) + 1 : 0),
	MACRO(builtin_ctzll, "n", builtin_ffsll(n) - 1),
	MACRO(snd_pcm_direction_name, "direction", direction ? "Capture" : "Playback"),
	MACRO(trace_print_untrusted_str, "_ text count", rewrite_escaped(text, count)),
	MACRO(scsi_trace_parse_cdb, "_ bytes count", rewrite_scsi_command(bytes, count)),
	MACRO(drm_rect_width, "corners", ((s32 *)corners)[2] - ((s32 *)corners)[0]),
	MACRO(drm_rect_height, "corners", ((s32 *)corners)[3] - ((s32 *)corners)[1]),

	/* A page request of Intel's VT-d. */
	MACRO(decode_prq_descriptor, "_ _ a b c d", rewrite_printf(
		"rid=0x%llx addr=0x%llx %c%c%c%c%c pasid=0x%llx index=0x%llx%s",
		a >> 16 & 0xffff, b >> 12, b & 1 ? 'r' : '-', b & 2 ? 'w' : '-', a >> 52 & 1 ? 'x' : '-',
		a >> 53 & 1 ? 'p' : '-', b & 4 ? 'l' : '-', a >> 32 & 0xfffff, b >> 3 & 0x1ff,
		a & 0x200 ? rewrite_printf(" private=0x%llx/0x%llx", c, d) : "")),

	/* UEFI's Common Platform Error Record. */
	MACRO(cper_severity_str, "severity", rewrite_name(severity, "unknown",
		{ 0, "recoverable" }, { 1, "fatal" }, { 2, "corrected" }, { 3, "info" })),
	MACRO(cper_mem_err_type_str, "type", rewrite_name(type, "unknown",
		{ 1, "no error" }, { 2, "single-bit ECC" }, { 3, "multi-bit ECC" },
		{ 4, "single-symbol chipkill ECC" }, { 5, "multi-symbol chipkill ECC" },
		{ 6, "master abort" }, { 7, "target abort" }, { 8, "parity error" },
		{ 9, "watchdog timeout" }, { 10, "invalid address" }, { 11, "mirror Broken" },
		{ 12, "memory sparing" }, { 13, "scrub corrected error" },
		{ 14, "scrub uncorrected error" }, { 15, "physical memory map-out event" })),
	/* The kernel's compact form: the mask of valid members, then those members. */
	MACRO(cper_mem_err_unpack, "_ data", ({
		u64 valid = *(u64 *)data;
		const u16 *half = (u16 *)data;
		const u64 *id = (u64 *)data;
		const char *text = trace_seq_buffer_ptr(p);

		if (valid & 0x8) trace_seq_printf(p, "node:%d ", half[4]);
		if (valid & 0x10) trace_seq_printf(p, "card:%d ", half[5]);
		if (valid & 0x20) trace_seq_printf(p, "module:%d ", half[6]);
		if (valid & 0x8000) trace_seq_printf(p, "rank:%d ", half[24]);
		if (valid & 0x40) trace_seq_printf(p, "bank:%d ", half[7]);
		if (valid & 0x80) trace_seq_printf(p, "device:%d ", half[8]);
		if (valid & 0x100) trace_seq_printf(p, "row:%d ", half[9]);
		if (valid & 0x200) trace_seq_printf(p, "column:%d ", half[10]);
		if (valid & 0x400) trace_seq_printf(p, "bit_position:%d ", half[11]);
		if (valid & 0x800) trace_seq_printf(p, "requestor_id:0x%016llx ", id[3]);
		if (valid & 0x1000) trace_seq_printf(p, "responder_id:0x%016llx ", id[4]);
		if (valid & 0x2000) trace_seq_printf(p, "target_id:0x%016llx ", id[5]);
		text; })),
	{},
};
/* clang-format on */

static bool takes_arguments(const struct macro *macro, struct token argument)
{
	struct token parameter = token_after(token_scan(macro->parameters));

	argument = token_skip_argument(argument);
	for (; parameter.kind != TOKEN_END; parameter = token_after(parameter)) {
		if (argument.kind != ',')
			return false;
		argument = token_skip_argument(token_after(argument));
	}
	return argument.kind == ')';
}

const struct macro *find_macro(struct token name, struct token first_argument)
{
	static const struct macro *const lists[] = { macros_general, macros_storage, macros_usb };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct macro *macro = lists[i]; macro->name; macro++) {
			if (token_is(name, macro->name) && takes_arguments(macro, first_argument))
				return macro;
		}
	}
	return NULL;
}

static size_t parse_macro_arguments(struct compiler *cc, const struct macro *macro,
				    struct variable *ret)
{
	struct token name = token_scan(macro->parameters);
	size_t count = 0;

	while (name.kind != TOKEN_END && count < MAX_PARAMETERS) {
		if (token_is(name, "_")) {
			cc->token = token_skip_argument(cc->token);
		} else {
			const struct expr *value = parse_expression(cc);

			ret[count++] = (struct variable){ name, value->type, value };
		}
		name = token_after(name);
		if (name.kind != TOKEN_END)
			compiler_expect(cc, ',');
	}
	return count;
}

const struct expr *parse_macro(struct compiler *cc, const struct macro *macro)
{
	struct variable arguments[MAX_PARAMETERS];
	size_t count = parse_macro_arguments(cc, macro, arguments);
	struct token after = cc->token;
	const struct expr *printed = cc->printed;

	if (cc->variable_count + count > COMPILER_MAX_VARIABLES)
		compiler_fail(cc, "it has too many variables");
	if (cc->failed)
		return compiler_unexpected(cc);
	memcpy(cc->variables + cc->variable_count, arguments, count * sizeof(*arguments));
	cc->variable_count += count;
	cc->token = token_scan(macro->body);

	const struct expr *value = parse_expression(cc);

	cc->variable_count -= count;
	cc->printed = printed;
	if (!cc->failed)
		cc->token = after;
	return value;
}
