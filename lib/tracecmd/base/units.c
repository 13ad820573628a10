// SPDX-License-Identifier: MIT
/* Numbers, sizes and durations as people type them. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/util.h"
#include "private/parse.h"

struct unit {
	const char *name;
	uint64_t worth;
};

struct quantity {
	const char *name;
	const char *examples;
	const struct unit *units;
};

static const struct unit size_units[] = {
	{ "b", 1 },
	{ "k", KIB },
	{ "kb", KIB },
	{ "kib", KIB },
	{ "m", MIB },
	{ "mb", MIB },
	{ "mib", MIB },
	{ "g", GIB },
	{ "gb", GIB },
	{ "gib", GIB },
	{ "t", 1024 * GIB },
	{ "tb", 1024 * GIB },
	{ "tib", 1024 * GIB },
	{},
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", NS_PER_US },
	{ "\xc2\xb5s", NS_PER_US },
	{ "ms", NS_PER_MS },
	{ "s", NS_PER_S },
	{ "sec", NS_PER_S },
	{ "m", 60 * NS_PER_S },
	{ "min", 60 * NS_PER_S },
	{ "h", 3600 * NS_PER_S },
	{ "d", 86400 * NS_PER_S },
	{},
};

static const struct quantity size = { "size", "512K, 10M or 1.5G", size_units };
static const struct quantity duration = { "time", "250us, 100ms, 1.5s or 10min", time_units };

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

struct tcmd_error *tcmd_parse_int(const char *text, int64_t min, int64_t max, int64_t *ret)
{
	char *end;

	errno = 0;
	/* A leading zero does not mean octal: people pad CPU numbers. */
	int64_t value = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);

	if (end == text || *skip_space(end))
		return error_new(INVALID, "'%s' is not a whole number", text);
	if (errno || value < min || value > max)
		return error_new(INVALID, "%s is not between %" PRId64 " and %" PRId64, text, min,
				 max);
	*ret = value;
	return NULL;
}

/* What the unit in @text is worth, or 0 if it is unknown. */
static uint64_t unit_worth(const struct unit *units, const char *text, uint64_t bare_worth)
{
	if (!*text)
		return bare_worth;
	for (const struct unit *unit = units; unit->name; unit++) {
		size_t len = strlen(unit->name);

		if (!strncasecmp(text, unit->name, len) && !*skip_space(text + len))
			return unit->worth;
	}
	return 0;
}

/* Integers throughout: a double cannot hold wall-clock seconds to the nanosecond. */
static struct tcmd_error *parse_quantity(const struct quantity *quantity, const char *text,
					 uint64_t bare_worth, uint64_t *ret)
{
	static const char digits[] = "0123456789";
	const char *whole = skip_space(text);
	size_t whole_len = strspn(whole, digits);
	const char *fraction = whole + whole_len + (whole[whole_len] == '.');
	size_t fraction_len = strspn(fraction, digits);
	uint64_t worth =
		unit_worth(quantity->units, skip_space(fraction + fraction_len), bare_worth);

	if (!worth || whole_len + fraction_len == 0)
		return error_new(INVALID, "'%s' is not a %s, such as %s", text, quantity->name,
				 quantity->examples);

	uint64_t part = 0, value = 0;
	bool overflow = false;

	for (size_t i = fraction_len; i-- > 0;)
		part = (part + (uint64_t)(fraction[i] - '0') * worth) / 10;
	for (size_t i = 0; i < whole_len; i++) {
		overflow |= __builtin_mul_overflow(value, 10, &value);
		overflow |= __builtin_add_overflow(value, whole[i] - '0', &value);
	}
	if (overflow || __builtin_mul_overflow(value, worth, &value) ||
	    __builtin_add_overflow(value, part, &value))
		return error_new(INVALID, "the %s '%s' is too large", quantity->name, text);
	*ret = value;
	return NULL;
}

struct tcmd_error *tcmd_parse_size(const char *text, uint64_t bare_unit_bytes, uint64_t *ret_bytes)
{
	return parse_quantity(&size, text, bare_unit_bytes, ret_bytes);
}

struct tcmd_error *tcmd_parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ret_ns)
{
	return parse_quantity(&duration, text, bare_unit_ns, ret_ns);
}
