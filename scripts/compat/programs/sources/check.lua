-- For wrk with one thread: compares every response with the file "expected", and prints totals.
local want = io.open("expected"):read("*a")
local worker
wrong = 0

function setup(thread)
  worker = thread
end

function response(status, _, body)
  if status ~= 200 or body ~= want then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  print("totals", summary.requests, summary.duration, latency:percentile(99),
        worker:get("wrong"), errors.connect + errors.read + errors.write)
end
