import { once } from 'node:events'
import { request, type IncomingMessage } from 'node:http'
import { afterEach, expect, onTestFinished, test, vi } from 'vitest'
import { Stalls } from '../../src/core/fairness/stalls.ts'
import type { Access } from '../../src/core/identity/caller.ts'
import { defaultLimits } from '../../src/platform/limits.ts'
import type { Wire } from '../support/agent.ts'
import { mailTenant, text, useGateway } from '../support/mail.ts'
import { apiAt } from '../support/tenant.ts'

const mebibyte = 2 ** 20
const gateway = useGateway({
  worker: false,
  limits: { principal_buffer_bytes: mebibyte, tenant_buffer_bytes: 2 * mebibyte },
})
const limitOf = (call: Promise<unknown>) =>
  call.then(
    () => 'none',
    (error: Wire) => error.data.limit,
  )
afterEach(() => void vi.restoreAllMocks())

/** Sends the start of a body, and never its end. */
function unfinished(url: string, token: string, bytes: number) {
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    'content-length': 4 * mebibyte,
  }
  const upload = request(url, { method: 'POST', headers, agent: false }).on('error', () => {})
  upload.write(Buffer.alloc(bytes, ' '))
  onTestFinished(() => void upload.destroy())
  return upload
}

test('unfinished uploads fill their principal, then their tenant, and no one else, until they end', async () => {
  const [{ tenant, agent }, neighbour] = [await mailTenant(gateway), await mailTenant(gateway)]
  const colleague = await tenant.agent({ subject: 'colleague' })
  const first = unfinished(agent.url, agent.token, mebibyte)
  await expect.poll(() => limitOf(agent.call('mail__list'))).toBe('principal_buffer_bytes')
  expect(await limitOf(colleague.call('mail__list'))).toBe('none')

  const second = unfinished(`${tenant.url}/api/v1/tokens`, tenant.adminToken, mebibyte)
  await expect.poll(() => limitOf(colleague.call('mail__list'))).toBe('tenant_buffer_bytes')
  const [refused] = (await once(unfinished(agent.url, colleague.token, 100_000), 'response')) as [
    IncomingMessage,
  ]
  expect([refused.statusCode, refused.headers['retry-after']]).toEqual([429, '1'])
  expect(await limitOf(neighbour.agent.call('mail__list'))).toBe('none')

  for (const upload of [first, second]) upload.destroy()
  await expect.poll(() => limitOf(agent.call('mail__list'))).toBe('none')
})

test('a reply counts against its caller until it has been read', async () => {
  const large = { content: [{ type: 'text', text: 'x'.repeat(15 * mebibyte) }] }
  const { agent } = await mailTenant(gateway, { run: (args) => (args.large ? large : undefined) })
  const unread = await agent.send('tools/call', { name: 'mail__list', arguments: { large: true } })
  expect(await limitOf(agent.call('mail__list'))).toBe('tenant_buffer_bytes')
  expect((await unread.text()).length).toBeGreaterThan(15 * mebibyte)
  await expect.poll(() => limitOf(agent.call('mail__list'))).toBe('none')
})

test('a caller whose rate is spent is refused before a large body has arrived', async () => {
  const { tenant, agent } = await mailTenant(gateway)
  await apiAt(`${gateway.url}/operator/v1`, gateway.operatorToken).post(`/tenants/${tenant.id}/quotas`, {
    principal_calls_per_minute: 0,
  })
  expect(await limitOf(agent.call('mail__list'))).toBe('principal_calls_per_minute')
  const [refused] = (await once(unfinished(agent.url, agent.token, 100_000), 'response')) as [IncomingMessage]
  expect(refused.statusCode).toBe(429)
})

test.each([
  'args.items.all(a, args.items.all(b, a + b >= 0))',
  'args.items.all(a, args.items.all(b, a + b >= 0)) || true',
  '[args.items.exists(a, args.items.exists_one(b, a + b < 0))].size() == 1',
])('a rule that takes too many steps denies: %s', async (when) => {
  const rules = [{ name: 'pairs', tools: ['mail:draft'], when, then: 'allow' }]
  const { agent, upstream } = await mailTenant(gateway, { registry: { rules } })
  const call = (length: number) => agent.call('mail__draft', { items: Array.from({ length }, (_, at) => at) })
  expect(text(await call(20_000))).toContain('it takes too many steps')
  expect(upstream.calls).toHaveLength(0)
  await call(30)
  expect(upstream.calls).toHaveLength(1)
})

/** Stalls on a clock of the test's own. */
function metered() {
  const clock = { wall: 0, cpu: 0 }
  vi.spyOn(performance, 'now').mockImplementation(() => clock.wall)
  vi.spyOn(process, 'cpuUsage').mockImplementation(() => ({ user: clock.cpu * 1000, system: 0 }))
  const stalls = new Stalls()
  /** Gives the seconds that it was told to wait. */
  function run(who: string, subject: string, ms: number, cpuMs = ms): number {
    const [id, principal] = who.split('/')
    const access = { tenant: { id, limits: defaultLimits }, caller: { principal } } as Access
    try {
      stalls.charge(access, subject, () =>
        Object.assign(clock, { wall: clock.wall + ms, cpu: clock.cpu + cpuMs }),
      )
      return 0
    } catch (error) {
      return (error as Wire).retryAfterSeconds
    }
  }
  const beside = (...work: Parameters<typeof run>) => (run('neighbour/a', 'tool', 0.1), run(...work))
  return { clock, run, beside }
}

test('costly work is held to its share, while the rest of its tenant goes on', () => {
  const { clock, beside } = metered()
  for (let run = 0; run < 20; run++) beside('t/a', 'costly', 100)
  expect(beside('t/a', 'costly', 100)).toBe(20)
  expect([beside('t/a', 'cheap', 0.1), beside('t/b', 'costly', 0.1)]).toEqual([0, 0])

  let ran = 0
  for (const end = clock.wall + 600_000; clock.wall < end; clock.wall += 100)
    if (!beside('t/a', 'costly', 100)) ran += 100
  expect(ran / 10).toBeGreaterThan(0.9 * defaultLimits.tenant_stall_ms_per_minute)
  expect(ran / 10).toBeLessThan(1.1 * defaultLimits.tenant_stall_ms_per_minute)
})

test("a busy caller does not rest for the collector's pauses while a colleague is in debt", () => {
  const { beside } = metered()
  for (let run = 0; run < 20; run++) beside('t/a', 'tool', 1_000)
  const waits = Array.from({ length: 20_000 }, (_, call) => beside('t/b', 'tool', call % 1_000 ? 0.1 : 20))
  expect(new Set(waits)).toEqual(new Set([0]))
  expect(beside('t/a', 'tool', 1_000)).toBeGreaterThan(0)
})

test('nothing rests for being slow once, for a pause of the process, or with no one to protect', () => {
  const { clock, run, beside } = metered()
  const waits = Array.from({ length: 100 }, (_, tool) => [
    beside('cold/a', `tool ${tool}`, 200),
    beside('cold/a', `tool ${tool}`, 0.1),
    beside('paused/a', 'tool', 200, 0.1),
  ])
  run('alone/a', 'costly', 0.1)
  clock.wall += 60_000
  waits.push(Array.from({ length: 100 }, () => run('alone/a', 'costly', 200)))
  expect(new Set(waits.flat())).toEqual(new Set([0]))
})
