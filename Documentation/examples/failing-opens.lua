#!/usr/bin/env -S trace-cmd script
-- Each openat() that fails: the task, the file, the flags and the error.
--   failing-opens.lua [-F -- COMMAND...]

local failures = trace.count("failures by task and error")

trace.on("syscall:openat(filename, flags)", function(ev)
  if ev.span == "start" then
    ev.self.open = ev
    return
  end
  local open = ev.self.open
  if open and ev.ret < 0 then
    printf("%s-%d %s %s: %s\n", ev.comm, ev.pid, open.filename, trace.flags("open", open.flags),
      trace.errno(ev.ret))
    failures(ev.comm, trace.errno(ev.ret))
  end
  ev.self.open = nil
end)
