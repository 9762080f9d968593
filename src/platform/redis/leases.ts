import { batchedByTenant } from './batch.ts'
import { keyFor } from './connect.ts'
import type { Leases } from './coordination.ts'
import type { Link } from './link.ts'

// Short, so that a crash between consume and claim does not strand an approval.
const leaseMs = 5_000

// ARGV has each attempt, and how many of the keys are its own.
// ioredis may send a script twice, so the attempt that holds a key may take it again.
const consumeScript = `
local answers, last = {}, 0
for at = 1, #ARGV, 2 do
  local attempt, first, free = ARGV[at], last + 1, 1
  last = last + ARGV[at + 1]
  for k = first, last do
    local holder = redis.call('GET', KEYS[k])
    if holder and holder ~= attempt then free = 0 end
  end
  if free == 1 then
    for k = first, last do redis.call('SET', KEYS[k], attempt, 'PX', ${leaseMs}) end
  end
  answers[#answers + 1] = free
end
return answers`

const releaseScript = `
for _, key in ipairs(KEYS) do
  if redis.call('GET', key) == ARGV[1] then redis.call('DEL', key) end
end`

export function sharedLeases(link: Link): Leases {
  const consume = link.script<number[]>('consume', consumeScript)
  const release = link.script<null>('release', releaseScript)
  const leaseKeys = (tenant: string, keys: string[]): string[] =>
    keys.map((key) => keyFor(tenant, `lease:${key}`))
  const take = batchedByTenant<{ keys: string[]; attempt: string }, number>((tenant, asks) =>
    consume(
      asks.flatMap(({ keys }) => leaseKeys(tenant, keys)),
      asks.flatMap(({ keys, attempt }) => [attempt, keys.length]),
    ),
  )
  return {
    take: async (tenant, keys, attempt) => (await take(tenant, { keys, attempt })) === 1,
    release: (tenant, keys, attempt) =>
      release(leaseKeys(tenant, keys), [attempt]).then(
        () => {},
        () => {},
      ),
  }
}
