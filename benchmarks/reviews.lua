-- Posts the lines of a file in turn. Each @@@@@@@@ becomes a number that no other request of any run has had.
local parts, headers, sent = {}, { ["Content-Type"] = "application/json" }, 0
local first = os.time() % 600 * 100000

function init(arguments)
  for line in io.lines(arguments[1]) do
    local pieces = {}
    for piece in (line .. "@@@@@@@@"):gmatch("(.-)@@@@@@@@") do
      pieces[#pieces + 1] = piece
    end
    parts[#parts + 1] = pieces
  end
end

function request()
  sent = sent + 1
  return wrk.format("POST", nil, headers, table.concat(parts[sent % #parts + 1], string.format("%08d", first + sent)))
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format('{"requests": %d, "errors": %d, "p99": %d}', summary.requests, failed, latency:percentile(99)))
end
