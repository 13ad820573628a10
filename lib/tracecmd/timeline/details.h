/* SPDX-License-Identifier: MIT */
/* The numbers and texts that viewers show beside a mark, most of them from records' fields. */
#ifndef TIMELINE_DETAILS_H
#define TIMELINE_DETAILS_H

#include "base/intern.h"
#include "print/message.h"

struct detail {
	const char *name; /* lasts as long as the export */
	bool is_text;
	int64_t value; /* the number, or where its list has the text */
	size_t length;
};

struct detail_list {
	VEC(struct detail) all;
	struct buf text; /* its failure flag is the whole list's */
};

void detail_list_deinit(struct detail_list *list);

static inline struct field_span detail_text(const struct detail_list *list,
					    const struct detail *detail)
{
	return (struct field_span){ detail->length ? list->text.data + detail->value : "",
				    detail->length };
}

/* Gathers a list. All zeros is a new one. */
struct details {
	struct detail_list list;
	struct map forms; /* by event */
	struct message_decoder messages;
	struct interned names;
};

void details_deinit(struct details *details);

void details_add_number(struct details *details, const char *name, int64_t value);
void details_add_span(struct details *details, const char *name, struct field_span text);

static inline void details_add_text(struct details *details, const char *name, const char *text)
{
	details_add_span(details, name, (struct field_span){ text, strlen(text) });
}

/* The fields of @first, and those of @last, which may be NULL, that do not repeat them. */
void details_add_records(struct details *details, const struct tcmd_record *first,
			 const struct tcmd_record *last);

/* Of the function whose call @record, which may be NULL, shows. Its fields include them. */
void details_add_arguments(struct details *details, const struct tcmd_record *record);

/* For lack of memory. */
static inline bool details_have_failed(const struct details *details)
{
	return details->list.text.failed || details->messages.text.failed;
}

#endif
