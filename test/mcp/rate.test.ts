import { expect, it } from 'vitest'
import type { Agent } from '../support/agent.ts'
import { useGateway } from './clients.ts'

const running = useGateway({ limits: { principal_calls_per_minute: 2 }, worker: false })
const params = { protocolVersion: '2025-11-25', capabilities: {} }

it.each<[string, (agent: Agent) => Promise<Response>]>([
  ['server/discover', (agent) => agent.send('server/discover')],
  [
    'initialize',
    (agent) => agent.post(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })),
  ],
  ['a call of an unknown tool', (agent) => agent.send('tools/call', { name: 'none' })],
])('counts %s against the rate', async (_what, send) => {
  const agent = await (await running.gateway.createTenant()).agent()
  const statuses = []
  for (let n = 0; n < 5; n++) statuses.push((await send(agent)).status)
  expect(statuses[0]).toBe(200)
  expect(statuses).toContain(429)
})
