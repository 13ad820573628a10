#!/usr/bin/env -S trace-cmd script
-- The ten most frequent pairs of task and system call, each tick.
--   syscalls-by-task.lua [INTERVAL] [-i FILE]

local calls = trace.count()

trace.on("sys_enter_*", function(ev)
  calls(ev.comm, ev.name:sub(#"sys_enter_" + 1))
end)

local function show()
  printf("at %.3f s\n", trace.elapsed() / 1e9)
  calls:print(10)
  calls:clear()
end

trace.tick(arg[1] or "1s", show)
trace.finish(show)
