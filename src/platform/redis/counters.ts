import { LRUCache } from 'lru-cache'
import { batchedByTenant } from './batch.ts'
import { keyFor } from './connect.ts'
import type { Counters, Quota } from './coordination.ts'
import type { Link } from './link.ts'

const minuteMs = 60_000
const mostQuotas = 200_000

/** How long a quota that is used up takes to allow one more call. */
export function refillMs(limit: number): number {
  return minuteMs / Math.max(limit, 1)
}

export function localCounters(): Counters {
  const buckets = remembered<{ used: number; at: number }>()
  return {
    take(tenant, quotas) {
      const at = performance.now()
      const usedOf = (quota: Quota): number => {
        const bucket = buckets.get(`${tenant} ${bucketOf(quota)}`)
        return bucket ? Math.max(0, bucket.used - ((at - bucket.at) * quota.limit) / minuteMs) : 0
      }
      const spent = quotas.find((quota) => usedOf(quota) + 1 > quota.limit)
      if (!spent)
        for (const quota of quotas)
          buckets.set(`${tenant} ${bucketOf(quota)}`, { used: usedOf(quota) + 1, at })
      return Promise.resolve(spent)
    },
  }
}

// Each key holds how much of a quota was in use when it was written, and its time to live says how long ago that was.
// It answers how many calls of each group fit, which quota stopped the rest, and how many were counted in advance.
const takeScript = `
local ask, used, answer = cjson.decode(ARGV[1]), {}, { groups = {}, advances = {} }
for k, key in ipairs(KEYS) do
  local limit = ask.limits[k]
  local regained = (${minuteMs} - redis.call('PTTL', key)) * limit / ${minuteMs}
  used[k] = math.max(0, (tonumber(redis.call('GET', key)) or 0) - regained)
end
for g, group in ipairs(ask.groups) do
  local granted, spent = group.calls, 0
  for q, k in ipairs(group.keys) do
    local left = math.max(0, math.floor(ask.limits[k] - used[k]))
    if left < granted then granted, spent = left, q - 1 end
  end
  for _, k in ipairs(group.keys) do used[k] = used[k] + granted end
  answer.groups[g] = { granted, spent }
end
for k, key in ipairs(KEYS) do
  answer.advances[k] = used[k] < ask.limits[k] / 2 and ask.advances[k] or 0
  redis.call('SET', key, used[k] + answer.advances[k], 'PX', ${minuteMs})
end
return { answer.groups, answer.advances }`

/** Calls that were counted in advance. */
interface Credit {
  calls: number
}

type Taken = [groups: [granted: number, spent: number][], advances: number[]]

/**
 * Token buckets in Redis. While less than half of a quota is in use, a replica has up to a thousandth of it counted in
 * advance, so most calls need no round trip.
 */
export function sharedCounters(link: Link): Counters {
  const local = localCounters()
  const script = link.script<Taken>('takeQuotas', takeScript)
  const credits = remembered<Credit>()
  const lastUsed = new WeakMap<Quota[], Credit[]>()
  const creditOf = (tenant: string, quota: Quota): Credit => {
    const key = `${tenant} ${bucketOf(quota)}`
    let credit = credits.get(key)
    if (!credit) credits.set(key, (credit = { calls: 0 }))
    return credit
  }

  const take = batchedByTenant<Quota[], Quota | undefined>(async (tenant, asks) => {
    const groups = [...Map.groupBy(asks.keys(), (position) => asks[position] as Quota[])]
    const distinct = [
      ...new Map(groups.flatMap(([quotas]) => quotas.map((one) => [bucketOf(one), one]))).values(),
    ]
    const positions = new Map(distinct.map((quota, index) => [bucketOf(quota), index + 1]))
    const [granted, advances] = await script(
      distinct.map((quota) => keyFor(tenant, `rate:${bucketOf(quota)}`)),
      [
        JSON.stringify({
          limits: distinct.map(({ limit }) => limit),
          advances: distinct.map((quota) => advanceOf(quota) - creditOf(tenant, quota).calls),
          groups: groups.map(([quotas, { length }]) => ({
            calls: length,
            keys: quotas.map((quota) => positions.get(bucketOf(quota))),
          })),
        }),
      ],
    )
    distinct.forEach((quota, index) => (creditOf(tenant, quota).calls += advances[index] ?? 0))
    const answers: (Quota | undefined)[] = []
    granted.forEach(([calls, spent], index) => {
      const [quotas, members] = groups[index] as [Quota[], number[]]
      for (const position of members.slice(calls)) answers[position] = quotas[spent]
    })
    return answers
  })

  return {
    take<Q extends Quota>(tenant: string, quotas: Q[]) {
      if (spend(lastUsed.get(quotas))) return Promise.resolve(undefined)
      const current = quotas.map((quota) => creditOf(tenant, quota))
      lastUsed.set(quotas, current)
      if (spend(current)) return Promise.resolve(undefined)
      if (!link.up) return local.take(tenant, quotas)
      return (take(tenant, quotas) as Promise<Q | undefined>).catch(() => local.take(tenant, quotas))
    },
  }
}

function spend(credits: Credit[] | undefined): boolean {
  if (!credits?.every(({ calls }) => calls > 0)) return false
  for (const credit of credits) credit.calls--
  return true
}

/** A changed limit starts afresh, or calls counted in advance of a high one would use up a low one. */
function bucketOf({ name, limit }: Quota): string {
  return `${limit} ${name}`
}

function advanceOf({ limit }: Quota): number {
  return Math.min(50, Math.floor(limit / 1_000))
}

/** Bounded by size and not by `max`, which would allocate all of its room at once. */
function remembered<Value extends object>(): LRUCache<string, Value> {
  return new LRUCache<string, Value>({ maxSize: mostQuotas, sizeCalculation: () => 1 })
}
