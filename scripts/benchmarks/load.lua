-- wrk does not say which connection an answer came on, so an answer is right when a request in flight is owed it.
local requests, answers, owed, at, worker = {}, {}, {}, 0, nil

function setup(thread)
  worker = thread
end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  local function part()
    local size = file:read("*n")
    return size and file:read(1) and file:read(size)
  end
  for text in part do
    table.insert(requests, text)
    table.insert(answers, part())
  end
  file:close()
  right = 0
end

function request()
  at = at % #requests + 1
  owed[answers[at]] = (owed[answers[at]] or 0) + 1
  return requests[at]
end

function response(status, _, body)
  if status == 200 and (owed[body] or 0) > 0 then
    owed[body] = owed[body] - 1
    right = right + 1
  end
end

function done(summary)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.timeout
  print(string.format("totals: %d %d %d %d", summary.requests, worker:get("right"), failures, summary.duration))
end
