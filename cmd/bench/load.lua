-- Arguments: a file of request targets, a file with the body, and its signature.
local requests, turn = {}, 0

function init(args)
  local body = io.open(args[2], "rb"):read("*a")
  local headers = { ["Content-Type"] = "application/json", ["X-GitHub-Event"] = "push", ["X-Hub-Signature-256"] = args[3] }
  for target in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", target, headers, body)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"answers":%d,"refused":%d,"broken":%d,"micros":%d,"p50":%d,"p99":%d}', summary.requests, errors.status,
    errors.connect + errors.read + errors.write + errors.timeout, summary.duration, latency:percentile(50), latency:percentile(99)))
end
