import { once } from 'node:events'
import { request } from 'node:http'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { agentAt, type Wire } from '../support/agent.ts'
import type { TestTenant } from '../support/tenant.ts'
import { startUpstream, type TestUpstream } from '../support/upstream.ts'
import { collect, openSession, read, text, upstreamFor, useGateway } from './clients.ts'

const running = useGateway({
  limits: { request_bytes: 1_000_000, principal_calls_per_minute: 200 },
  env: { COUNTERSIGN_ALLOWED_ORIGINS: 'https://app.example.com' },
})

const envelope =
  '"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}'
const callText = (id: string, name: string, args: string) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"${name}","arguments":${args},"_meta":{${envelope}}}}`

let upstream: TestUpstream
let tenant: TestTenant
let agent: Awaited<ReturnType<TestTenant['agent']>>

beforeAll(async () => {
  const mirrored = {
    region: { type: 'string', 'x-mcp-header': 'Region' },
    shard: { type: 'integer', 'x-mcp-header': 'Shard' },
  }
  upstream = await startUpstream({
    instructions: 'Mind the gap.',
    tools: {
      echo: {},
      raw: { run: ({ result }) => result },
      fail: {
        run: () =>
          Promise.reject(
            Object.assign(new Error('No such order.'), {
              code: -32002,
              data: { order: 7, 'countersign/x': 1 },
            }),
          ),
      },
      strict: { inputSchema: { type: 'object', required: ['profile'] } },
      located: { inputSchema: { type: 'object', properties: mirrored } },
      counts: { outputSchema: { type: 'array' }, run: () => ({ content: [], structuredContent: [1, 2] }) },
      purge: {},
    },
  })
  tenant = await running.gateway.createTenant()
  const tools = {
    echo: read,
    raw: read,
    fail: read,
    strict: read,
    located: read,
    counts: read,
    purge: { class: 'record.delete' },
  }
  await tenant.apply({
    routes: { crm: { url: upstream.url, tools } },
    rules: [{ name: 'never', tools: ['crm:purge'], then: 'deny' }],
  })
  agent = await tenant.agent()
})
afterAll(() => upstream.close())

async function refusalOf(pending: Promise<Response>) {
  const sent = upstream.calls.length
  const response = await pending
  const { id, error } = (await response.json()) as Wire
  expect(upstream.calls).toHaveLength(sent)
  return { status: response.status, id, ...error }
}

describe('relaying', () => {
  test('every digit survives in the id, the arguments and the result', async () => {
    const args =
      '{"id": 9007199254740993,"result":"{\\"content\\":[],\\"structuredContent\\":{\\"id\\":9007199254740993}}"}'
    const reply = await (await agent.post(callText('9007199254740993', 'crm__raw', args))).text()
    expect(upstream.calls.at(-1)?.body).toContain(args)
    expect(reply).toContain('{"jsonrpc":"2.0","id":9007199254740993,"result"')
    expect(reply).toContain('"structuredContent":{"id":9007199254740993}')
  })

  test.each([10, 100_000])(
    'an id and %i characters of result that are not ASCII arrive whole',
    async (length) => {
      const words = '世'.repeat(length)
      for (const id of ['"é"', '1']) {
        const reply: Wire = await (
          await agent.post(callText(id, 'crm__raw', JSON.stringify({ result: text(words) })))
        ).json()
        expect(reply).toMatchObject({ id: JSON.parse(id), result: text(words) })
      }
    },
  )

  test('every field of a result arrives, in both eras', async () => {
    const result = { content: [], structuredContent: { n: 1 }, _meta: { 'x/y': 1 }, extra: 2 }
    const modern = await agent.call('crm__raw', { result })
    expect(modern).toMatchObject({ ...result, resultType: 'complete' })
    expect(modern._meta['io.modelcontextprotocol/serverInfo'].name).toBe('countersign')

    const session = await openSession(agent.url, agent.token)
    const legacy = await session.rpc('tools/call', { name: 'crm__raw', arguments: { result } })
    expect(legacy.result).toEqual({
      ...result,
      _meta: { 'x/y': 1, 'countersign/invocation': expect.any(Object) },
    })
  })

  test("an upstream cannot write in the gateway's name", async () => {
    const result =
      '{"content":[],"_m\\u0065ta":{"\\u0063ountersign/invocation":{"state":"held"},"countersign/refusal":1}}'
    const { _meta } = await agent.call('crm__raw', { result })
    expect(Object.keys(_meta).sort()).toEqual([
      'countersign/invocation',
      'io.modelcontextprotocol/serverInfo',
    ])
    expect(_meta['countersign/invocation'].state).toBe('accepted')
  })

  test('an answer that parsers could read two ways is not relayed', async () => {
    const result = '{"content":[],"_meta":{"a":1,"a":2}}'
    const error = await agent.call('crm__raw', { result }).catch((thrown) => thrown)
    expect(error).toMatchObject({ code: 1502, data: { 'countersign/invocation': { dispatch: 'attempted' } } })
  })

  test('only progress, log level and trace keys of _meta go upstream', async () => {
    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`
    const _meta = { progressToken: 'p', secret: 'x', 'io.modelcontextprotocol/logLevel': 'info' }
    await agent.rpc('tools/call', { name: 'crm__echo', _meta }, { headers: { traceparent } })
    const sent = JSON.parse(upstream.calls.at(-1)!.body).params._meta
    expect(sent).toMatchObject({
      traceparent: expect.stringContaining('a'.repeat(32)),
      'io.modelcontextprotocol/logLevel': 'info',
    })
    expect(sent).toHaveProperty('progressToken')
    expect(sent).not.toHaveProperty('secret')
  })

  test("an upstream's error keeps its message and data, and gains the invocation", async () => {
    const error = await agent.call('crm__fail').catch((thrown) => thrown)
    expect(error).toMatchObject({ status: 200, code: -32602, message: 'No such order.' })
    expect(error.data).toEqual({
      order: 7,
      'countersign/invocation': expect.objectContaining({ id: expect.any(String) }),
    })
  })

  test('a legacy client gets only objects as structured content', async () => {
    const session = await openSession(agent.url, agent.token)
    const { result } = await session.rpc('tools/list')
    expect(Object.keys(result)).toEqual(['tools'])
    expect(result.tools.find(({ name }: Wire) => name === 'crm__counts')).not.toHaveProperty('outputSchema')
    expect((await session.rpc('tools/call', { name: 'crm__counts' })).result.structuredContent).toEqual({
      result: [1, 2],
    })
    expect((await agent.call('crm__counts')).structuredContent).toEqual([1, 2])
  })

  test('a trailing slash is served with no redirect', async () => {
    expect(await agent.via(`${tenant.mcpUrl}/`).call('crm__echo')).toMatchObject(text('{}'))
    expect(await agent.via(`${tenant.routeUrl('crm')}/`).call('echo')).toMatchObject(text('{}'))
  })

  test('a client that takes only a stream gets one', async () => {
    const response = await agent.send('tools/list', {}, { headers: { accept: 'text/event-stream' } })
    expect(response.headers.get('content-type')).toBe('text/event-stream')
    expect(await response.text()).toMatch(/^event: message\ndata: {.*crm__echo.*}\n\n$/)
  })
})

describe('refusals', () => {
  test.each([
    ['{"jsonrpc":', -32700],
    ['{"jsonrpc":"2.0","id":1,"id":2,"method":"tools/list"}', -32700],
    [`[${callText('1', 'crm__echo', '{}')}]`, -32600],
    ['7', -32600],
    [callText('null', 'crm__echo', '{}'), -32600],
    [callText('1', 'crm__echo', '{}').replace('"2.0"', '"1.0"'), -32600],
    [callText('1', 'crm__echo', '{}').replace('"id":1,', ''), -32600],
    [callText('1', 'crm__echo', `{"a":${'['.repeat(70)}${']'.repeat(70)}}`), -32600],
    ['{"jsonrpc":"2.0","id":1,"result":{}}', -32600],
    ['{"jsonrpc":"2.0","id":1,"method":"tools/list"}', -32602],
  ])('%s is a 400', async (body, code) => {
    expect(await refusalOf(agent.post(body))).toMatchObject({ status: 400, code })
  })

  test.each([
    [{ 'mcp-protocol-version': undefined }, 400, -32020],
    [{ 'mcp-protocol-version': '2025-11-25' }, 400, -32020],
    [{ 'mcp-method': undefined }, 400, -32020],
    [{ 'mcp-method': 'TOOLS/CALL' }, 400, -32020],
    [{ 'mcp-name': undefined }, 400, -32020],
    [{ 'mcp-name': 'crm__raw' }, 400, -32020],
    [{ 'content-type': 'text/plain' }, 415, 1415],
    [{ 'content-encoding': 'gzip' }, 415, 1415],
    [{ accept: 'text/html' }, 406, 1406],
    [{ origin: 'https://elsewhere.example' }, 403, 1403],
    [{ origin: 'null' }, 403, 1403],
  ])('the headers %j are refused', async (headers, status, code) => {
    expect(await refusalOf(agent.post(callText('1', 'crm__echo', '{}'), headers))).toMatchObject({
      status,
      code,
    })
  })

  test('Mcp-Param headers are bound to the arguments', async () => {
    const send = (args: object, headers: Record<string, string>) =>
      agent.send('tools/call', { name: 'crm__located', arguments: args }, { headers })
    for (const [args, headers] of [
      [{ region: 'eu' }, {}],
      [{ region: 'eu' }, { 'mcp-param-region': 'us' }],
      [{}, { 'mcp-param-region': 'us' }],
      [{ region: '1' }, { 'mcp-param-region': '1.0' }],
      [{ region: 'Hello' }, { 'mcp-param-region': '=?base64?SGVsbG8?=' }],
    ] as const) {
      expect(await refusalOf(send(args, headers))).toMatchObject({ status: 400, code: -32020 })
    }
    const headers = { 'mcp-param-region': '=?base64?SGVsbG8=?=', 'mcp-param-shard': '42.0' }
    expect(await (await send({ region: 'Hello', shard: 42 }, headers)).json()).toHaveProperty(
      'result.content',
    )
  })

  test('an unknown version is told the known ones', async () => {
    const _meta = { 'io.modelcontextprotocol/protocolVersion': '2030-01-01' }
    const refusal = await refusalOf(
      agent.send('tools/list', { _meta }, { headers: { 'mcp-protocol-version': '2030-01-01' } }),
    )
    expect(refusal).toMatchObject({
      status: 400,
      code: -32022,
      data: { supported: ['2026-07-28'], requested: '2030-01-01' },
    })
  })

  test.each(['initialize', 'ping', 'constructor', 'prompts/list'])('%s is no method here', async (method) => {
    expect(await refusalOf(agent.send(method))).toMatchObject({
      status: 404,
      code: -32601,
      id: expect.any(Number),
    })
  })

  test.each([undefined, 'nonsense'])('the token %s is challenged', async (token) => {
    const response = await agentAt(tenant.routeUrl('crm'), token).send('tools/list')
    expect(response.status).toBe(401)
    expect(response.headers.get('www-authenticate')).toContain(
      `/oauth-protected-resource/t/${tenant.id}/routes/crm/mcp"`,
    )
  })

  test('a route that does not exist is a 404, and a GET without a session a 405', async () => {
    expect((await agent.via(tenant.routeUrl('other')).send('tools/list')).status).toBe(404)
    expect((await fetch(tenant.mcpUrl, { headers: { authorization: `Bearer ${agent.token}` } })).status).toBe(
      405,
    )
  })

  test.each([{ 'content-length': '5000000' }, { 'transfer-encoding': 'chunked' }])(
    'an oversized body with %j is refused before it ends',
    async (framing) => {
      const headers = {
        authorization: `Bearer ${agent.token}`,
        'content-type': 'application/json',
        ...framing,
      }
      const sending = request(tenant.mcpUrl, { method: 'POST', headers }).on('error', () => {})
      sending.write(' '.repeat(1_100_000))
      const [response] = await once(sending, 'response')
      expect(response.statusCode).toBe(413)
      expect(String((await once(response, 'data'))[0])).toContain('request_bytes')
      sending.destroy()
    },
  )

  test('what a model can act on is a result with text only', async () => {
    for (const [name, code] of [
      ['crm__purge', 'denied_by_policy'],
      ['crm__strict', 'invalid_arguments'],
    ] as const) {
      const result = await agent.call(name)
      expect(result).toMatchObject({
        isError: true,
        content: [{ type: 'text' }],
        _meta: { 'countersign/refusal': { code } },
      })
      expect(result).not.toHaveProperty('structuredContent')
    }
    await expect(agent.call('invocation_get')).rejects.toMatchObject({ status: 200, code: -32602 })
  })

  test('a rate limit is a 429 that says when to come back', async () => {
    const eager = await tenant.agent({ subject: 'eager' })
    const responses = await Promise.all(Array.from({ length: 401 }, () => eager.send('tools/list')))
    const refused = responses.find(({ status }) => status === 429)
    expect(Number(refused?.headers.get('retry-after'))).toBeGreaterThan(0)
    await Promise.all(responses.map((response) => collect(response).ended))
  })
})

test.each([
  [401, (id: string) => `/t/${id}/mcp/`],
  [401, (id: string) => `/t/${id}/mcp?from=/elsewhere`],
  [401, (id: string) => `/t/%${id.charCodeAt(0).toString(16)}${id.slice(1)}/routes/any/mcp`],
  [401, (id: string) => `${running.gateway.url}/t/${id}/mcp`],
  [404, () => '/t/%E0%A4%A/mcp'],
  [404, (id: string) => `/t/${id}/mcps`],
  [404, (id: string) => `/before/t/${id}/mcp`],
])('an endpoint is found however its address is spelt, and only then: %i for %s', async (status, path) => {
  const sent = request(running.gateway.url, { method: 'POST', path: path(tenant.id) }).end()
  const [response] = await once(sent, 'response')
  expect(response.resume().statusCode).toBe(status)
})

test('a page of an allowed origin gets CORS headers', async () => {
  const origin = 'https://app.example.com'
  const preflight = await fetch(tenant.mcpUrl, {
    method: 'OPTIONS',
    headers: { origin, 'access-control-request-headers': 'authorization, mcp-param-region' },
  })
  expect(preflight.status).toBe(204)
  expect(preflight.headers.get('access-control-allow-headers')).toBe('authorization, mcp-param-region')
  for (const allowed of [origin, running.gateway.url]) {
    const response = await agent.send('tools/list', {}, { headers: { origin: allowed } })
    expect([response.status, response.headers.get('access-control-allow-origin')]).toEqual([200, allowed])
  }
})

test('a page is served by the host that it came from, and not by another port', async () => {
  const options = { headers: { origin: running.replica } }
  expect((await agent.via(running.replica).send('tools/list', {}, options)).status).toBe(200)
  expect((await agent.send('tools/list', {}, options)).status).toBe(403)
})

test('discovery advertises what is served', async () => {
  const found = await agent.via(tenant.routeUrl('crm')).rpc('server/discover')
  expect(found).toMatchObject({
    supportedVersions: ['2026-07-28'],
    instructions: 'Mind the gap.',
    cacheScope: 'private',
  })
  expect(Object.keys(found.capabilities).sort()).toEqual(['experimental', 'extensions', 'logging', 'tools'])
  expect(found.capabilities.extensions).toEqual({ 'io.modelcontextprotocol/tasks': {} })
  expect(found.capabilities.experimental['mission-authority/v1'].claims).toEqual({
    exact_action_authority: true,
    global_agent_trust: false,
    exactly_once_provider_effect: false,
  })
})

test('a long list is paged, and any replica continues it', async () => {
  const names = Array.from({ length: 1_200 }, (_, at) => `tool_${at}`)
  const big = await upstreamFor({ tools: Object.fromEntries(names.map((name) => [name, {}])) })
  const owner = await running.gateway.createTenant()
  await owner.apply({
    routes: { big: { url: big.url, tools: Object.fromEntries(names.map((name) => [name, read])) } },
  })
  const lister = await owner.agent({ at: 'big' })

  const first = await lister.rpc('tools/list')
  const second = await lister.via(running.replica).rpc('tools/list', { cursor: first.nextCursor })
  expect(first).toMatchObject({ ttlMs: 0, cacheScope: 'private' })
  expect([...first.tools, ...second.tools].map(({ name }) => name)).toEqual(names)
  expect(second).not.toHaveProperty('nextCursor')
  await expect(lister.rpc('tools/list', { cursor: 'x' })).rejects.toMatchObject({ code: -32602 })
})
