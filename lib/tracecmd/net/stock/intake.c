// SPDX-License-Identifier: MIT
#include "net/stock/intake.h"

#include <linux/sock_diag.h>

#include "base/pool.h"
#include "net/stock/ports.h"

#define COMMIT_INTERVAL_NS NS_PER_S
#define BUFFERS_BYTES (8 * MIB) /* shared out among a peer's CPUs */
#define UDP_BUFFER_BYTES (16 << 20)

enum input_kind {
	INPUT_LISTENING,
	INPUT_STREAM,
	INPUT_DATAGRAM,
};

struct cpu_input {
	enum input_kind kind;
	uint8_t *pages; /* allocated with the first byte */
	size_t bytes;
	uint64_t last_ts;
	uint32_t kernel_drops; /* as far as they are marked in the file */
};

struct net_intake {
	struct net_conn *control;
	struct net_output *output;
	struct dat_meta *meta;
	uint32_t cpus;
	size_t chunk_bytes;
	struct cpu_input *inputs;
	struct pollfd *polled; /* each CPU's descriptor, then three to watch */
	struct dat_codec *codec;
	uint64_t lost_pages;
	uint64_t heard_ns;
	uint64_t commit_due_ns;
	bool uncommitted;

	/* Datagrams would be dropped while this thread waited for the disk. */
	struct pool *committer;
	struct pool_job commit_job;
	struct tcmd_error *commit_error;
};

enum {
	WATCH_CONTROL,
	WATCH_CANCEL,
	WATCH_STOP,
	WATCHED
};

static void run_commit(struct pool_job *job, unsigned int worker)
{
	struct net_intake *intake = container_of(job, struct net_intake, commit_job);

	intake->commit_error = dat_writer_commit(intake->output->writer, NULL);
}

struct tcmd_error *net_intake_create(struct net_conn *control, uint32_t cpus,
				     struct net_intake **ret)
{
	cleanup_intake struct net_intake *intake = calloc(1, sizeof(*intake));

	if (!intake)
		return error_nomem();
	intake->control = control;
	intake->commit_job.run = run_commit;
	intake->inputs = calloc(cpus, sizeof(*intake->inputs));
	intake->polled = calloc(cpus + WATCHED, sizeof(*intake->polled));
	if (!intake->inputs || !intake->polled)
		return error_nomem();
	intake->cpus = cpus;
	for (uint32_t cpu = 0; cpu < cpus; cpu++)
		intake->polled[cpu] = (struct pollfd){ .fd = -1, .events = POLLIN };
	*ret = take_ptr(intake);
	return NULL;
}

void net_intake_destroy(struct net_intake *intake)
{
	if (!intake)
		return;
	if (intake->committer)
		pool_destroy(intake->committer);
	for (uint32_t cpu = 0; cpu < intake->cpus; cpu++) {
		close_at_exit(&intake->polled[cpu].fd);
		free(intake->inputs[cpu].pages);
	}
	tcmd_error_destroy(intake->commit_error);
	dat_codec_destroy(intake->codec);
	dat_meta_destroy(intake->meta);
	free(intake->inputs);
	free(intake->polled);
	free(intake);
}

static void prepare_for_datagrams(int fd)
{
	int bytes = UDP_BUFFER_BYTES, on = 1;

	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes));
	setsockopt(fd, SOL_SOCKET, SO_RXQ_OVFL, &on, sizeof(on));
}

struct tcmd_error *net_intake_listen(struct net_intake *intake, int type, struct net_ports *ports)
{
	for (uint32_t cpu = 0; cpu < intake->cpus; cpu++) {
		TRY(net_port_open(intake->control, type, ports, &intake->polled[cpu].fd));
		intake->inputs[cpu].kind = type == SOCK_DGRAM ? INPUT_DATAGRAM : INPUT_LISTENING;
		if (type == SOCK_DGRAM)
			prepare_for_datagrams(intake->polled[cpu].fd);
	}
	return NULL;
}

void net_intake_adopt(struct net_intake *intake, uint32_t cpu, int fd)
{
	intake->polled[cpu].fd = fd;
	intake->inputs[cpu].kind = INPUT_STREAM;
}

struct tcmd_error *net_intake_start(struct net_intake *intake, struct net_output *output)
{
	TRY(dat_meta_copy(dat_writer_meta(output->writer), &intake->meta));
	TRY(dat_codec_create(0, &intake->codec));
	TRY(pool_create(1, "trace-commit", &intake->committer));

	size_t page_bytes = intake->meta->page_bytes;
	size_t share_bytes = MIN(BUFFERS_BYTES / intake->cpus, DAT_CHUNK_BYTES);

	intake->chunk_bytes = MAX(share_bytes - share_bytes % page_bytes, page_bytes);
	intake->output = output;
	intake->commit_due_ns = net_deadline(COMMIT_INTERVAL_NS);
	return NULL;
}

static struct tcmd_error *store_pages(struct net_intake *intake, uint32_t cpu)
{
	struct cpu_input *cpu_input = &intake->inputs[cpu];
	cleanup_dat_packed struct dat_packed *packed = NULL;
	const struct dat_pages pages = {
		.cpu = cpu,
		.format = dat_meta_page_format(intake->meta, 0),
		.data = cpu_input->pages,
		.size = cpu_input->bytes - cpu_input->bytes % intake->meta->page_bytes,
	};

	if (!pages.size)
		return NULL;

	struct tcmd_error *err = dat_pack(intake->codec, &pages, &packed);

	cpu_input->bytes -= pages.size;
	memmove(cpu_input->pages, cpu_input->pages + pages.size, cpu_input->bytes);
	TRY(err);
	cpu_input->last_ts = MAX(cpu_input->last_ts, packed->summary.max_ts);
	intake->uncommitted = true;
	return net_output_append(intake->output, packed);
}

/* Marks the gap in the file, after the pages that came before it. */
static struct tcmd_error *note_drops(struct net_intake *intake, uint32_t cpu, uint32_t drops)
{
	struct cpu_input *cpu_input = &intake->inputs[cpu];
	cleanup_dat_packed struct dat_packed *mark = NULL;

	if (drops == cpu_input->kernel_drops)
		return NULL;
	intake->lost_pages += drops - cpu_input->kernel_drops;
	cpu_input->kernel_drops = drops;
	TRY(store_pages(intake, cpu));
	TRY(net_pack_loss(intake->meta, 0, cpu, DAT_LOST_UNKNOWN, cpu_input->last_ts, &mark));
	return net_output_append(intake->output, mark);
}

static struct tcmd_error *read_datagram(struct net_intake *intake, uint32_t cpu, bool *more)
{
	struct cpu_input *cpu_input = &intake->inputs[cpu];
	struct iovec page = { cpu_input->pages + cpu_input->bytes, intake->meta->page_bytes };
	struct net_address sender = {};
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(uint32_t))];
	} extra;
	struct msghdr message = { .msg_name = &sender,
				  .msg_namelen = sizeof(sender),
				  .msg_iov = &page,
				  .msg_iovlen = 1,
				  .msg_control = &extra,
				  .msg_controllen = sizeof(extra) };
	ssize_t bytes = recvmsg(intake->polled[cpu].fd, &message, MSG_TRUNC);

	*more = bytes >= 0;
	if (!*more || !net_address_same_host(&sender, &intake->control->peer))
		return NULL;
	intake->heard_ns = net_now_ns();
	if ((size_t)bytes != page.iov_len) {
		intake->lost_pages++;
		return NULL;
	}
	if (CMSG_FIRSTHDR(&message)) {
		TRY(note_drops(intake, cpu, load_u32(CMSG_DATA(&extra.header), HOST_BIG_ENDIAN)));
		memmove(cpu_input->pages + cpu_input->bytes, page.iov_base, page.iov_len);
	}
	cpu_input->bytes += page.iov_len;
	return NULL;
}

static void read_stream(struct net_intake *intake, uint32_t cpu)
{
	struct cpu_input *cpu_input = &intake->inputs[cpu];
	ssize_t bytes = read(intake->polled[cpu].fd, cpu_input->pages + cpu_input->bytes,
			     intake->chunk_bytes - cpu_input->bytes);

	if (bytes > 0) {
		cpu_input->bytes += bytes;
		intake->heard_ns = net_now_ns();
	} else if (!bytes || (errno != EAGAIN && errno != EINTR)) {
		close(take_fd(intake->polled[cpu].fd));
	}
}

static struct tcmd_error *serve_input(struct net_intake *intake, uint32_t cpu)
{
	struct cpu_input *cpu_input = &intake->inputs[cpu];

	if (cpu_input->kind == INPUT_LISTENING) {
		struct net_conn conn = net_conn_closed(NULL, 0);

		if (net_port_try_accept(intake->control, intake->polled[cpu].fd, &conn)) {
			close(intake->polled[cpu].fd);
			net_intake_adopt(intake, cpu, conn.fd);
		}
		return NULL;
	}

	cpu_input->pages = cpu_input->pages ?: malloc(intake->chunk_bytes);
	if (!cpu_input->pages)
		return error_nomem();
	if (cpu_input->kind == INPUT_STREAM)
		read_stream(intake, cpu);

	bool more = cpu_input->kind == INPUT_DATAGRAM;

	for (size_t room = intake->chunk_bytes - cpu_input->bytes; more && room;
	     room -= intake->meta->page_bytes)
		TRY(read_datagram(intake, cpu, &more));
	return cpu_input->bytes == intake->chunk_bytes ? store_pages(intake, cpu) : NULL;
}

static struct tcmd_error *store_all(struct net_intake *intake)
{
	for (uint32_t cpu = 0; cpu < intake->cpus; cpu++)
		TRY(store_pages(intake, cpu));
	return NULL;
}

static struct tcmd_error *commit_if_due(struct net_intake *intake)
{
	if (net_now_ns() < intake->commit_due_ns)
		return NULL;
	intake->commit_due_ns = net_deadline(COMMIT_INTERVAL_NS);
	TRY(store_all(intake));
	if (!intake->uncommitted || !pool_is_done(intake->committer, &intake->commit_job))
		return NULL;
	TRY(take_ptr(intake->commit_error));
	intake->uncommitted = false;
	pool_submit(intake->committer, &intake->commit_job);
	return NULL;
}

/* Waits for the inputs and the first @watched of the others, and serves the inputs. */
static struct tcmd_error *turn(struct net_intake *intake, size_t watched, uint64_t deadline_ns)
{
	for (size_t i = 0; i < intake->cpus + watched; i++)
		intake->polled[i].revents = 0;
	net_poll(intake->polled, intake->cpus + watched, MIN(deadline_ns, intake->commit_due_ns));
	for (uint32_t cpu = 0; cpu < intake->cpus; cpu++) {
		if (intake->polled[cpu].revents)
			TRY(serve_input(intake, cpu));
	}
	return commit_if_due(intake);
}

struct tcmd_error *net_intake_run(struct net_intake *intake, const struct latch *stop,
				  uint64_t idle_ns)
{
	struct pollfd *watched = &intake->polled[intake->cpus];

	watched[WATCH_CONTROL] = (struct pollfd){ .fd = intake->control->fd, .events = POLLIN };
	watched[WATCH_CANCEL] = latch_pollfd(intake->control->cancel);
	watched[WATCH_STOP] = latch_pollfd(stop);
	intake->heard_ns = net_now_ns();
	do {
		if (net_now_ns() - intake->heard_ns > idle_ns)
			return error_from_errno(ETIMEDOUT, "the peer was idle for %.1f s",
						(double)idle_ns / NS_PER_S);
		TRY(turn(intake, WATCHED, NET_FOREVER));
	} while (!watched[WATCH_CONTROL].revents && !watched[WATCH_CANCEL].revents &&
		 !watched[WATCH_STOP].revents);
	return NULL;
}

static bool has_open_input(const struct net_intake *intake)
{
	for (uint32_t cpu = 0; cpu < intake->cpus; cpu++) {
		if (intake->polled[cpu].fd >= 0)
			return true;
	}
	return false;
}

static struct tcmd_error *take_the_rest(struct net_intake *intake, uint64_t quiet_ns)
{
	/* The helpers of a killed stock sender live on, and never stop sending. */
	uint64_t deadline_ns = net_deadline(10 * quiet_ns);

	intake->heard_ns = net_now_ns();
	while (has_open_input(intake) &&
	       net_now_ns() < MIN(deadline_ns, intake->heard_ns + quiet_ns))
		TRY(turn(intake, 0, intake->heard_ns + quiet_ns));

	for (uint32_t cpu = 0; cpu < intake->cpus; cpu++) {
		uint32_t counters[SK_MEMINFO_VARS];
		socklen_t bytes = sizeof(counters);

		if (intake->inputs[cpu].kind == INPUT_DATAGRAM &&
		    !getsockopt(intake->polled[cpu].fd, SOL_SOCKET, SO_MEMINFO, counters, &bytes) &&
		    bytes > SK_MEMINFO_DROPS * sizeof(*counters))
			TRY(note_drops(intake, cpu, counters[SK_MEMINFO_DROPS]));
		intake->lost_pages += intake->inputs[cpu].bytes % intake->meta->page_bytes != 0;
	}
	return store_all(intake);
}

struct tcmd_error *net_intake_drain(struct net_intake *intake, uint64_t quiet_ns)
{
	struct tcmd_error *err = take_the_rest(intake, quiet_ns);

	pool_wait(intake->committer, &intake->commit_job);
	err = error_first(err, take_ptr(intake->commit_error));
	return error_first(err, dat_writer_commit(intake->output->writer, NULL));
}

struct tcmd_error *net_intake_check_ended(const struct net_intake *intake)
{
	for (uint32_t cpu = 0; cpu < intake->cpus; cpu++) {
		const struct cpu_input *cpu_input = &intake->inputs[cpu];

		if (cpu_input->kind == INPUT_STREAM &&
		    (intake->polled[cpu].fd >= 0 || cpu_input->bytes))
			return error_new(PROTOCOL, "the pages of CPU %u did not all arrive", cpu);
	}
	return NULL;
}

uint64_t net_intake_lost_pages(const struct net_intake *intake)
{
	return intake->lost_pages;
}
