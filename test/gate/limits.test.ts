import { request } from 'node:http'
import { expect, test } from 'vitest'
import { latch, mailTenant, revoke, stateOf, text, useGateway } from '../support/mail.ts'
import { apiAt } from '../support/tenant.ts'

const gateway = useGateway({ limits: { tool_concurrency: 15, open_holds: 2 } })

test('a rate is counted over all replicas, and a refused flood costs its neighbours nothing', async () => {
  const { tenant, agent, upstream } = await mailTenant(gateway)
  await apiAt(`${gateway.url}/operator/v1`, gateway.operatorToken).post(`/tenants/${tenant.id}/quotas`, {
    principal_calls_per_minute: 3,
    tenant_calls_per_minute: 5,
  })
  const [replica, neighbour] = await Promise.all([gateway.addReplica(), tenant.agent({ subject: 'else' })])
  const refusals = []
  for (let batch = 0; batch < 5; batch++) {
    const calls = Array.from({ length: 12 }, (_, n) =>
      (n % 2 ? agent : agent.via(replica.url)).call('mail__list'),
    )
    refusals.push(
      ...(await Promise.allSettled(calls)).flatMap((call) =>
        call.status === 'rejected' ? [call.reason] : [],
      ),
    )
  }
  expect([upstream.calls.length, refusals.length]).toEqual([3, 57])
  expect(refusals[0]).toMatchObject({
    status: 429,
    message: expect.stringContaining('principal_calls_per_minute (3)'),
  })
  expect(refusals[0].headers.get('retry-after')).toBe('20')
  for (let n = 0; n < 2; n++) await neighbour.call('mail__list')
  await expect(neighbour.call('mail__list')).rejects.toThrow('tenant_calls_per_minute')
})

test('concurrency is refused by name, and given back', async () => {
  const { run, release } = latch()
  const { agent, upstream } = await mailTenant(gateway, { run })
  const calls = Array.from({ length: 15 }, () => agent.call('mail__list'))
  await expect.poll(() => upstream.calls).toHaveLength(15)
  await expect(agent.call('mail__list')).rejects.toThrow('tool_concurrency (15)')
  release()
  await Promise.all(calls)
  expect(stateOf(await agent.call('mail__list'))).toBe('accepted')
})

test('open holds are limited for each principal', async () => {
  const { agent, reviewer, hold } = await mailTenant(gateway)
  const results = await Promise.all([1, 2, 3, 4].map((n) => hold({ n })))
  expect(results.filter((result) => text(result).includes('open_holds (2)'))).toHaveLength(2)
  expect((await reviewer.get('/invocations')).items).toHaveLength(2)
  await revoke(
    agent,
    results.find((result) => text(result).includes('is held')),
  )
  expect(stateOf(await hold({ n: 5 }))).toBe('held')
})

test('a Host that is not ours is refused', async () => {
  const statusFor = (host: string) =>
    new Promise((resolve) =>
      request(`${gateway.url}/healthz`, { headers: { host } }, (reply) =>
        resolve(reply.resume().statusCode),
      ).end(),
    )
  expect([await statusFor('rebound.example'), await statusFor('localhost:1')]).toEqual([403, 200])
})
