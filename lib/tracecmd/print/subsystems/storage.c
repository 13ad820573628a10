// SPDX-License-Identifier: MIT
/* What libata's and NVMe's formats call: registers and commands, as ACS and NVMe define them. */
#include "print/macros.h"

/* clang-format off */
const struct macro macros_storage[] = {
	MACRO(libata_trace_parse_status, "_ status", rewrite_printf("{ %s}",
		__print_flags(status & 0xff, "", { 0x80, "BUSY " }, { 0x40, "DRDY " },
			{ 0x20, "DF " }, { 0x10, "DSC " }, { 8, "DRQ " }, { 4, "CORR " },
			{ 2, "SENSE " }, { 1, "ERR " }))),
	MACRO(libata_trace_parse_host_stat, "_ status", rewrite_printf("{ %s}",
		__print_flags(status & 7, "", { 4, "INTR " }, { 2, "ERR " }, { 1, "ACTIVE " }))),

	MACRO(rewrite_ata_bits, "bits names", bits ? rewrite_printf("%x{ %s}", bits, names) : "0"),
	MACRO(libata_trace_parse_eh_action, "_ action", rewrite_ata_bits(action,
		__print_flags(action & 0x29 | (action & 6 ? 2 : 0), "", { 1, "REVALIDATE " },
			{ 2, "RESET " }, { 8, "ENABLE_LINK " }, { 0x20, "PARK " }))),
	MACRO(libata_trace_parse_eh_err_mask, "_ mask", rewrite_ata_bits(mask,
		__print_flags(mask & 0x7ff, "", { 1, "DEV " }, { 2, "HSM " }, { 4, "TIMEOUT " },
			{ 8, "MEDIA " }, { 0x10, "ATA_BUS " }, { 0x20, "HOST_BUS " },
			{ 0x40, "SYSTEM " }, { 0x80, "INVALID " }, { 0x100, "OTHER " },
			{ 0x200, "NODEV_HINT " }, { 0x400, "NCQ " }))),
	MACRO(libata_trace_parse_qc_flags, "_ flags", rewrite_ata_bits(flags,
		__print_flags(flags & 0x700fb, "", { 1, "ACTIVE " }, { 2, "DMAMAP " }, { 8, "IO " },
			{ 0x10, "RESULT_TF " }, { 0x20, "CLEAR_EXCL " }, { 0x40, "QUIET " },
			{ 0x80, "RETRY " }, { 0x10000, "FAILED " }, { 0x20000, "SENSE_VALID " },
			{ 0x40000, "EH_SCHEDULED " }))),
	MACRO(libata_trace_parse_tf_flags, "_ flags", rewrite_ata_bits(flags,
		__print_flags(flags & 0x7f, "", { 1, "LBA48 " }, { 2, "ISADDR " }, { 4, "DEVICE " },
			{ 8, "WRITE " }, { 0x10, "LBA " }, { 0x20, "FUA " }, { 0x40, "POLLING " }))),
	MACRO(libata_trace_parse_subcmd, "_ command feature count",
		rewrite_name(command << 8 | (command == 0x64 || command == 0x65 ? count & 0x5f : feature), "",
			{ 0x6501, " READ_LOG_DMA_EXT" }, { 0x6502, " ZAC_MGMT_IN" },
			{ 0x6400, " DATASET_MANAGEMENT" }, { 0x6402, " WRITE_LOG_DMA_EXT" },
			{ 0x6403, " ZAC_MGMT_OUT" }, { 0x6300, " ABORT_QUEUE" },
			{ 0x6305, " SET_FEATURES" }, { 0x6306, " ZERO_EXT" },
			{ 0x6307, " ZAC_MGMT_OUT" }, { 0x4a00, " REPORT_ZONES" },
			{ 0x9f01, " CLOSE_ZONE" }, { 0x9f02, " FINISH_ZONE" },
			{ 0x9f03, " OPEN_ZONE" }, { 0x9f04, " RESET_WRITE_POINTER" })),

	/* The zone operations have changed their numbers, so they show as numbers. */
	MACRO(blk_op_str, "op", __print_symbolic(op, { 0, "READ" }, { 1, "WRITE" }, { 2, "FLUSH" },
		{ 3, "DISCARD" }, { 5, "SECURE_ERASE" }, { 9, "WRITE_ZEROES" }, { 34, "DRV_IN" },
		{ 35, "DRV_OUT" })),

	MACRO(nvme_trace_disk_name, "_ name", *name ? rewrite_printf("disk=%s, ", name) : ""),
	/* A command that is not decoded shows its bytes, as in the kernel. */
	MACRO(nvme_trace_parse_nvm_cmd, "_ opcode c",
		opcode == 1 || opcode == 2 || opcode == 8 || opcode == 0x7d ?
			rewrite_printf("slba=%llu, len=%u, ctrl=0x%x, dsmgmt=%u, reftag=%u",
				le64_to_cpu(c), le16_to_cpu(c + 8), le16_to_cpu(c + 10),
				le32_to_cpu(c + 12), le32_to_cpu(c + 16)) :
		opcode == 9 ? rewrite_printf("nr=%u, attributes=%u", le32_to_cpu(c), le32_to_cpu(c + 4)) :
		rewrite_printf("cdw10=%24ph", c)),
	MACRO(nvme_trace_parse_admin_cmd, "_ opcode c",
		opcode == 0 ? rewrite_printf("sqid=%u", le16_to_cpu(c)) :
		opcode == 1 ? rewrite_printf("sqid=%u, qsize=%u, sq_flags=0x%x, cqid=%u",
			le16_to_cpu(c), le16_to_cpu(c + 2), le16_to_cpu(c + 4), le16_to_cpu(c + 6)) :
		opcode == 4 ? rewrite_printf("cqid=%u", le16_to_cpu(c)) :
		opcode == 5 ? rewrite_printf("cqid=%u, qsize=%u, cq_flags=0x%x, irq_vector=%u",
			le16_to_cpu(c), le16_to_cpu(c + 2), le16_to_cpu(c + 4), le16_to_cpu(c + 6)) :
		opcode == 6 ? rewrite_printf("cns=%u, ctrlid=%u", c[0], le16_to_cpu(c + 2)) :
		opcode == 9 ? rewrite_printf("fid=0x%x, sv=0x%x, cdw11=0x%x", c[0], c[3] & 8, le32_to_cpu(c + 4)) :
		opcode == 10 ? rewrite_printf("fid=0x%x, sel=0x%x, cdw11=0x%x", c[0], c[1] & 7, le32_to_cpu(c + 4)) :
		rewrite_printf("cdw10=%24ph", c)),
	MACRO(nvme_trace_parse_fabrics_cmd, "_ type c", rewrite_printf("specific=%24ph", c)),
	{},
};
/* clang-format on */
