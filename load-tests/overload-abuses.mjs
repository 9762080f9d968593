// The ways in which one tenant overloads a replica. overload.mjs runs each in a process of its own.
import { Agent, request } from 'node:http'
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { modernHeaders, modernMeta } from './wire.mjs'

const MEBIBYTE = 2 ** 20
const CALLS_PER_MINUTE = 3_000
const CONCURRENCY = 4
export const BUFFER_BYTES = 16 * MEBIBYTE
const LESS_THAN_OFFERED_MB = (4 * BUFFER_BYTES) / MEBIBYTE

const rate = { tenant_calls_per_minute: CALLS_PER_MINUTE }
const plain = '{"text":"abuse"}'

/** Each level tries the next twice, so checking a value that fits none takes 2^30 steps. */
const levels = Array.from({ length: 30 }, (_, level) => {
  const next = { $ref: `#/$defs/${level + 1}` }
  return [level, { anyOf: [next, { allOf: [next] }] }]
})
const exponential = {
  type: 'object',
  properties: { items: { $ref: '#/$defs/0' } },
  $defs: { ...Object.fromEntries(levels), 30: { type: 'null' } },
}
const listOf = (count, item) => `{"text":"abuse","items":[${Array(count).fill(item).join()}]}`

export const abuses = {
  rate: {
    title: 'Five times its rate',
    quotas: rate,
    async run({ call, until }) {
      // A minute's calls may come at once, so the overload starts when those are spent.
      await lanes(4, async () => {
        while ((await call('read', plain)) === 200);
      })
      await steadily(
        (5 * CALLS_PER_MINUTE) / 60,
        () => Date.now() < until,
        () => call('read', plain),
      )
    },
  },
  concurrency: {
    title: 'Five times its concurrency',
    quotas: { tenant_concurrency: CONCURRENCY },
    run: ({ repeat }) => repeat(5 * CONCURRENCY, 'read', plain),
  },
  flood: {
    title: '200 connections, ignoring Retry-After',
    quotas: { ...rate, tenant_concurrency: CONCURRENCY },
    run: ({ repeat }) => repeat(200, 'read', plain),
  },
  uploads: {
    title: 'Unfinished uploads, five times its buffer',
    mostGrowthMb: LESS_THAN_OFFERED_MB,
    run: ({ upload, until }) =>
      lanes((5 * BUFFER_BYTES) / (4 * MEBIBYTE), async () => {
        while (Date.now() < until) await upload().then(() => sleep(1000))
      }),
  },
  reader: {
    title: 'Unread results, five times its buffer',
    mostGrowthMb: LESS_THAN_OFFERED_MB,
    async run({ call, neverRead, until }) {
      // Eight to a connection, or the kernel would take them all.
      for (let asked = 0; asked < 5 * BUFFER_BYTES; asked += 8 * MEBIBYTE)
        await neverRead(8).then(() => sleep(100))
      await steadily(
        20,
        () => Date.now() < until,
        () => call('large', plain),
      )
    },
  },
  numbers: {
    title: '4 MiB of exact numbers',
    run: ({ repeat }) => repeat(4, 'read', listOf(230_000, '9007199254740993')),
  },
  schema: {
    title: 'An exponential schema',
    tool: { admit: exponential },
    run: ({ repeat }) => repeat(16, 'read', listOf(2_000, '1')),
  },
  rule: {
    title: 'A cubic rule',
    rules: [
      {
        tools: ['load:read'],
        when: 'args.items.all(a, args.items.all(b, args.items.all(c, a + b + c > 0)))',
        then: 'allow',
      },
    ],
    run: ({ repeat }) => repeat(16, 'read', listOf(200, '1')),
  },
}

const lanes = (count, work) => Promise.all(Array.from({ length: count }, work))

/** Starts `work` at a fixed rate, however long each takes. */
export async function steadily(perSecond, goesOn, work) {
  const started = []
  for (const start = performance.now(); goesOn(); await sleep(1)) {
    while (started.length < ((performance.now() - start) * perSecond) / 1000) started.push(work())
  }
  return Promise.all(started)
}

/** A client of one route. `hear` is given each reply's status, headers and text. */
export function clientOf({ url, token, until }, hear) {
  const agent = new Agent({ keepAlive: true })
  const headersOf = (tool, length) => ({
    ...modernHeaders('tools/call', tool),
    authorization: `Bearer ${token}`,
    'content-length': length,
  })
  const bodyOf = (tool, args) =>
    Buffer.from(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${tool}","arguments":${args},"_meta":${JSON.stringify(modernMeta)}}}`,
    )
  const send = (tool, body, missing = 0) =>
    new Promise((resolve) => {
      const sent = request(
        url,
        { method: 'POST', agent, headers: headersOf(tool, body.length + missing) },
        (response) => {
          let text = ''
          response.on('data', (chunk) => (text ||= chunk.toString('latin1', 0, 1000)))
          response.on('end', () => {
            hear(response.statusCode, response.headers, text)
            if (missing) sent.destroy()
            resolve(response.statusCode)
          })
        },
      )
      sent.on('error', (error) => (sent.res || hear(error.code, {}, ''), resolve(error.code)))
      sent[missing ? 'write' : 'end'](body)
    })
  const blank = Buffer.alloc(4 * MEBIBYTE - 1, ' ')
  return {
    until,
    call: (tool, args) => send(tool, bodyOf(tool, args)),
    repeat(connections, tool, args) {
      const body = bodyOf(tool, args)
      return lanes(connections, async () => {
        while (Date.now() < until) await send(tool, body)
      })
    },
    upload: () => send('read', blank, 1),
    async neverRead(count) {
      const { host, hostname, port, pathname } = new URL(url)
      const body = bodyOf('large', plain)
      const fields = Object.entries({ host, ...headersOf('large', body.length) }).map((pair) =>
        pair.join(': '),
      )
      const message = [`POST ${pathname} HTTP/1.1`, ...fields, '', body].join('\r\n')
      connect(Number(port), hostname)
        .pause()
        .on('error', () => {})
        .write(message.repeat(count))
    },
  }
}

if (import.meta.main) {
  const [name, target] = [process.argv[2], JSON.parse(process.env.TARGET)]
  const tally = { answered: 0, shed: 0, wrong: [] }
  process
    .on('message', () => process.send(tally, () => process.exit()))
    .on('disconnect', () => process.exit())
  const hear = (status, headers) => {
    if (status === 200) tally.answered++
    else if ((status !== 429 && status !== 503) || !(headers['retry-after'] > 0)) tally.wrong.push(status)
    else if (tally.shed++ === 0) process.send('shedding')
  }
  await abuses[name].run(clientOf(target, hear))
}
