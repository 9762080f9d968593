import { randomUUID } from 'node:crypto'
import * as fc from 'fast-check'
import { pino } from 'pino'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { findRedis } from '../../src/platform/redis/connect.ts'
import type { Coordination, Counters, Quota } from '../../src/platform/redis/coordination.ts'
import { localCounters } from '../../src/platform/redis/counters.ts'
import { sharedCoordination } from '../../src/platform/redis/shared.ts'
import { createStores, type Stores } from '../support/stores.ts'

let stores: Stores
let replicas: Coordination[]

beforeAll(async () => {
  stores = await createStores()
  const connect = await findRedis(stores.redisUrl)
  replicas = await Promise.all([1, 2].map(() => sharedCoordination(connect, pino({ level: 'silent' }))))
})
afterAll(async () => {
  await Promise.all(replicas.map((replica) => replica.close()))
  await stores.close()
})

/** A new tenant. `offer` spreads calls over the counters and says how many were allowed. */
function tenantOn(counters: Counters[]) {
  const [tenant, start] = [randomUUID(), Date.now()]
  return {
    mostOf: ({ limit }: Quota) => limit + (limit * (Date.now() - start + 1)) / 60_000,
    async offer(calls: number, ...quotas: Quota[]) {
      const spent = await Promise.all(
        Array.from({ length: calls }, (_, n) => counters[n % counters.length].take(tenant, quotas)),
      )
      return spent.filter((quota) => !quota).length
    },
  }
}

describe.each([
  ['in Redis, from two replicas', () => replicas.map(({ counters }) => counters)],
  ['in one process', () => [localCounters()]],
])('rates counted %s', (_where, counters) => {
  test('allow a limit at once, and no more than it regains', () =>
    fc.assert(
      fc.property(
        fc.oneof(fc.nat(30), fc.integer({ min: 1_000, max: 6_000 })),
        fc.integer({ min: 20, max: 700 }),
        async (limit, together) => {
          const { offer, mostOf } = tenantOn(counters())
          const quota = { name: 'only', limit }
          let allowed = 0
          for (let offered = 0; offered < limit + 200; offered += together)
            allowed += await offer(together, quota)
          expect(allowed).toBeGreaterThanOrEqual(limit)
          expect(allowed).toBeLessThanOrEqual(mostOf(quota))
        },
      ),
      { seed: 20270108, numRuns: 25 },
    ))

  test('come back a call at a time, not all at the turn of a minute', async () => {
    const { offer, mostOf } = tenantOn(counters())
    const quota = { name: 'only', limit: 300 }
    let allowed = await offer(300, quota)
    await expect.poll(async () => (allowed += await offer(50, quota))).toBeGreaterThan(301)
    expect(allowed).toBeLessThanOrEqual(mostOf(quota))
  })

  test('spend nothing of one quota on a call that another refuses', async () => {
    const { offer } = tenantOn(counters())
    const shared = { name: 'shared', limit: 5 }
    expect(await offer(100, shared, { name: 'own', limit: 2 })).toBe(2)
    expect(await offer(100, shared)).toBe(3)
  })

  test('hold each call to its own limit while that is being changed', async () => {
    const { offer } = tenantOn(counters())
    const offers = [60_000, 2].map((limit) => offer(9, { name: 'only', limit }))
    expect(await Promise.all(offers)).toEqual([9, 2])
  })

  test('follow a lowered limit at once', async () => {
    const { offer } = tenantOn(counters())
    expect(await offer(2, { name: 'only', limit: 60_000 })).toBe(2)
    expect(await offer(9, { name: 'only', limit: 3 })).toBe(3)
    expect(await offer(2, { name: 'only', limit: 0 })).toBe(0)
  })
})
