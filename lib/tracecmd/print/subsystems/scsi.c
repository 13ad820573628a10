// SPDX-License-Identifier: MIT
/* scsi_trace_parse_cdb(): the parameters of a SCSI command, as laid out in SBC and SPC. */
#include <inttypes.h>

#include "print/helpers.h"
#include "print/run.h"

#define CDB_MAX_BYTES 32

static uint64_t number(const uint8_t *cdb, size_t offset, size_t bytes)
{
	uint64_t value = 0;

	while (bytes--)
		value = value << 8 | cdb[offset++];
	return value;
}

static void add_transfer(uint64_t block, uint64_t length, uint8_t flags, struct buf *out)
{
	buf_printf(out, "lba=%" PRIu64 " txlen=%" PRIu64 " protect=%d", block, length, flags >> 5);
}

static void add_unmap_bit(bool applies, uint8_t flags, struct buf *out)
{
	if (applies)
		buf_printf(out, " unmap=%d", flags >> 3 & 1);
}

static void add_variable_length(const uint8_t *cdb, struct buf *out)
{
	static const char *const names[] = { "READ", "VERIFY", "WRITE", NULL, "WRITE_SAME" };
	uint64_t action = number(cdb, 8, 2) - 9;

	if (action >= ARRAY_SIZE(names) || !names[action]) {
		buf_add_char(out, '-');
		return;
	}
	buf_printf(out, "%s_32 ", names[action]);
	add_transfer(number(cdb, 12, 8), number(cdb, 28, 4), cdb[10], out);
	buf_printf(out, " ei_lbrt=%" PRIu64, number(cdb, 20, 4));
	add_unmap_bit(action == 4, cdb[10], out);
}

enum opcode {
	READ_6 = 0x08,
	WRITE_6 = 0x0a,
	READ_10 = 0x28,
	WRITE_10 = 0x2a,
	VERIFY_10 = 0x2f,
	WRITE_SAME_10 = 0x41,
	UNMAP = 0x42,
	VARIABLE_LENGTH = 0x7f,
	READ_16 = 0x88,
	WRITE_16 = 0x8a,
	VERIFY_16 = 0x8f,
	WRITE_SAME_16 = 0x93,
	ZONE_OUT = 0x94,
	ZONE_IN = 0x95,
	SERVICE_ACTION_IN = 0x9e,
	MAINTENANCE_IN = 0xa3,
	MAINTENANCE_OUT = 0xa4,
	READ_12 = 0xa8,
	WRITE_12 = 0xaa,
	VERIFY_12 = 0xaf,
};

static const char *service_action_name(const uint8_t *cdb)
{
	static const struct {
		uint8_t opcode, action;
		const char *name;
	} actions[] = {
		{ SERVICE_ACTION_IN, 0x10, "READ_CAPACITY_16" },
		{ SERVICE_ACTION_IN, 0x12, "GET_LBA_STATUS" },
		{ MAINTENANCE_IN, 0x05, "REPORT_IDENTIFYING_INFORMATION" },
		{ MAINTENANCE_IN, 0x0a, "REPORT_TARGET_PORT_GROUPS" },
		{ MAINTENANCE_IN, 0x0b, "REPORT_ALIASES" },
		{ MAINTENANCE_IN, 0x0c, "REPORT_SUPPORTED_OPERATION_CODES" },
		{ MAINTENANCE_IN, 0x0d, "REPORT_SUPPORTED_TASK_MANAGEMENT_FUNCTIONS" },
		{ MAINTENANCE_IN, 0x0e, "REPORT_PRIORITY" },
		{ MAINTENANCE_IN, 0x0f, "REPORT_TIMESTAMP" },
		{ MAINTENANCE_IN, 0x10, "MANAGEMENT_PROTOCOL_IN" },
		{ MAINTENANCE_OUT, 0x06, "SET_IDENTIFYING_INFORMATION" },
		{ MAINTENANCE_OUT, 0x0a, "SET_TARGET_PORT_GROUPS" },
		{ MAINTENANCE_OUT, 0x0b, "CHANGE_ALIASES" },
		{ MAINTENANCE_OUT, 0x0e, "SET_PRIORITY" },
		{ MAINTENANCE_OUT, 0x0f, "SET_TIMESTAMP" },
		{ MAINTENANCE_OUT, 0x10, "MANAGEMENT_PROTOCOL_OUT" },
		{ ZONE_IN, 0x00, "REPORT_ZONES" },
		{ ZONE_OUT, 0x01, "CLOSE_ZONE" },
		{ ZONE_OUT, 0x02, "FINISH_ZONE" },
		{ ZONE_OUT, 0x03, "OPEN_ZONE" },
		{ ZONE_OUT, 0x04, "RESET_WRITE_POINTER" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (actions[i].opcode == cdb[0] && actions[i].action == (cdb[1] & 0x1f))
			return actions[i].name;
	}
	return NULL;
}

static void add_service_action(const uint8_t *cdb, struct buf *out)
{
	const char *name = service_action_name(cdb);

	buf_add_str(out, name ?: "UNKNOWN");
	if (!name)
		return;
	if (cdb[0] == SERVICE_ACTION_IN)
		buf_printf(out, " lba=%" PRIu64 " alloc_len=%" PRIu64, number(cdb, 2, 8),
			   number(cdb, 10, 4));
	else if (cdb[0] == ZONE_IN)
		buf_printf(out, " zone=%" PRIu64 " alloc_len=%" PRIu64 " options=%d partial=%d",
			   number(cdb, 2, 8), number(cdb, 10, 4), cdb[14] & 0x3f, cdb[14] >> 7);
	else if (cdb[0] == ZONE_OUT)
		buf_printf(out, " zone=%" PRIu64 " all=%d", number(cdb, 2, 8), cdb[14] & 1);
	else
		buf_printf(out, " alloc_len=%" PRIu64, number(cdb, 6, 4));
}

void helper_scsi_command(const struct expr *call, const struct print_run *run, struct buf *out)
{
	struct field_span bytes = expr_bytes(call->a, run);
	uint8_t cdb[CDB_MAX_BYTES] = {};

	memcpy(cdb, bytes.data, MIN(bytes.length, sizeof(cdb)));
	switch (cdb[0]) {
	case READ_6:
	case WRITE_6:
		buf_printf(out, "lba=%" PRIu64 " txlen=%d", number(cdb, 1, 3) & 0x1fffff,
			   cdb[4] ?: 256);
		break;
	case READ_10:
	case WRITE_10:
	case VERIFY_10:
	case WRITE_SAME_10:
		add_transfer(number(cdb, 2, 4), number(cdb, 7, 2), cdb[1], out);
		add_unmap_bit(cdb[0] == WRITE_SAME_10, cdb[1], out);
		break;
	case READ_12:
	case WRITE_12:
	case VERIFY_12:
		add_transfer(number(cdb, 2, 4), number(cdb, 6, 4), cdb[1], out);
		break;
	case READ_16:
	case WRITE_16:
	case VERIFY_16:
	case WRITE_SAME_16:
		add_transfer(number(cdb, 2, 8), number(cdb, 10, 4), cdb[1], out);
		add_unmap_bit(cdb[0] == WRITE_SAME_16, cdb[1], out);
		break;
	case UNMAP:
		buf_printf(out, "regions=%u", ((unsigned int)number(cdb, 7, 2) - 8) / 16);
		break;
	case VARIABLE_LENGTH:
		add_variable_length(cdb, out);
		break;
	default:
		/* Of the commands with service actions, stock decodes only the first. */
		if (cdb[0] == SERVICE_ACTION_IN ||
		    (run->kernel_style && (cdb[0] == ZONE_IN || cdb[0] == ZONE_OUT ||
					   cdb[0] == MAINTENANCE_IN || cdb[0] == MAINTENANCE_OUT)))
			add_service_action(cdb, out);
		else
			buf_add_char(out, '-');
	}
}
