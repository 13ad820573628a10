#!/usr/bin/env -S trace-cmd script
-- Every pollfd of every poll() call, at entry and again at return.
--   pollfds.lua [-F -- COMMAND...]

trace.on("syscall:poll(struct pollfd ufds[nfds])", function(ev)
  if ev.span == "start" then
    printf("%s-%d -> poll, %d descriptors\n", ev.comm, ev.pid, #ev.ufds)
  else
    printf("%s-%d <- poll = %d\n", ev.comm, ev.pid, ev.ret)
  end
  for _, each in ipairs(ev.ufds) do
    printf("    fd=%d events=%s revents=%s\n", each.fd,
      trace.flags("poll", each.events), trace.flags("poll", each.revents))
  end
end)
