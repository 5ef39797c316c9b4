-- Reads the outermost members of a JSON request. HAProxy's json_query gives up below 20 levels, which tools reach.
-- It makes only plain searches, and yields: one long call would trip HAProxy's watchdog.
local quote, backslash, openingBrace = 34, 92, 123
local mostSteps = 4000000
local longestText = 2048

local escapes = { b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }

local function unescape(text)
  return (text:gsub("\\(.)(%x?%x?%x?%x?)", function(mark, digits)
    if mark == "u" and #digits == 4 then return utf8.char(tonumber(digits, 16)) end
    return (escapes[mark] or mark) .. digits
  end))
end

--- Joins the halves that JSON writes for a character beyond 16 bits.
local function joinSurrogates(text)
  return (text:gsub("\237[\160-\175].\237[\176-\191].", function(pair)
    local high, low = utf8.codepoint(pair, 1, -1, true)
    return utf8.char(0x10000 + (high - 0xD800) * 0x400 + low - 0xDC00)
  end))
end

local wanted = { model = true, stream = true, stream_options = true }

--- Where the value of each wanted member starts. Nothing for a member that is there twice: an engine may take the last.
local function findMembers(body, start)
  local at, depth, steps, opening, members = start, 1, 0, nil, {}
  local found = { ['"'] = 0, ["{"] = 0, ["}"] = 0 }
  local function following(mark)
    if found[mark] <= at then found[mark] = body:find(mark, at + 1, true) or math.maxinteger end
    return found[mark]
  end
  local function step()
    steps = steps + 1
    if steps % 2000 == 0 then core.yield() end
    return steps < mostSteps
  end
  while depth > 0 and step() do
    at = opening and following('"') or math.min(following('"'), following("{"), following("}"))
    if at > #body then return nil end
    local mark = body:byte(at)
    if mark ~= quote then
      depth = depth + (mark == openingBrace and 1 or -1)
    elseif not opening then
      opening = at
    else
      local before = at - 1
      while body:byte(before) == backslash and step() do before = before - 1 end
      if (at - before) % 2 == 1 then
        local key = depth == 1 and at - opening < 100 and unescape(body:sub(opening + 1, at - 1))
        if wanted[key] then
          local colon, gap = body:sub(at + 1, at + longestText):match("^%s*(:?)%s*()%S")
          if not gap or (colon == ":" and members[key]) then return nil end
          if colon == ":" then members[key] = at + gap end
        end
        opening = nil
      end
    end
  end
  return depth == 0 and members or nil
end

--- A request's model, whether it streams, where its members start, and its stream_options; nothing for other text.
return function(body)
  local start = body:sub(1, longestText):match("^%s*(){")
  local members = start and findMembers(body, start)
  if not members then return nil end
  local function valueOf(key)
    return members[key] and body:sub(members[key], members[key] + longestText) or "null"
  end
  -- An escaped quote must not end the name.
  local written = valueOf("model")
  local ends = written:gsub("\\.", "__"):match('^"[^"]*()"')
  local options = valueOf("stream_options"):match("^%b{}") or valueOf("stream_options"):match("^null")
  if not ends or not options then return nil end
  return {
    model = joinSurrogates(unescape(written:sub(2, ends - 1))),
    -- vLLM also takes "true" and 1.
    stream = not valueOf("stream"):find("^false") and not valueOf("stream"):find("^null"),
    start = start,
    options = members.stream_options and { at = members.stream_options, text = options },
  }
end
