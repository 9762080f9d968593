import type { Logger } from 'pino'
import { keyFor, type ConnectRedis, type RedisClient } from './connect.ts'
import type { Coordination, Mailbox, Notes } from './coordination.ts'
import { sharedCounters } from './counters.ts'
import { sharedLeases } from './leases.ts'
import { Link } from './link.ts'
import { Listeners } from './listeners.ts'

export async function sharedCoordination(connect: ConnectRedis, log: Logger): Promise<Coordination> {
  const link = new Link(connect, log)
  const subscriber = new Link(connect, log)
  await Promise.all([link.client.connect(), subscriber.client.connect()])
  return {
    get up() {
      return link.up
    },
    counters: sharedCounters(link),
    leases: sharedLeases(link),
    mailbox: sharedMailbox(link, subscriber.client, log),
    notes: sharedNotes(link),
    close() {
      link.client.disconnect()
      subscriber.client.disconnect()
      return Promise.resolve()
    },
  }
}

function sharedMailbox(link: Link, subscriber: RedisClient, log: Logger): Mailbox {
  const listeners = new Listeners()
  subscriber.on('message', (channel: string, message: string) => {
    try {
      listeners.tell(channel, message)
    } catch (error) {
      log.error({ err: error }, 'a mailbox listener failed')
    }
  })
  // ioredis restores what it had subscribed to, but not what was asked for while it was away.
  subscriber.on('ready', () => {
    for (const channel of listeners.channels()) subscriber.subscribe(channel).catch(ignore)
  })
  return {
    async send(tenant, topic, message) {
      await link.run((client) => client.publish(keyFor(tenant, topic), message))
    },
    async listen(tenant, topic, hear) {
      const channel = keyFor(tenant, topic)
      const stop = listeners.add(channel, hear, () => void subscriber.unsubscribe(channel).catch(ignore))
      await subscriber.subscribe(channel).catch(ignore)
      return stop
    },
  }
}

function sharedNotes(link: Link): Notes {
  const noteKey = (tenant: string, key: string): string => keyFor(tenant, `note:${key}`)
  const get: Notes['get'] = async (tenant, key) =>
    (await link.run((client) => client.get(noteKey(tenant, key))).catch(ignore)) ?? undefined
  return {
    get,
    async set(tenant, key, value, { ttlMs, ifAbsent }) {
      const name = noteKey(tenant, key)
      const written = await link
        .run((client) =>
          ifAbsent ? client.set(name, value, 'PX', ttlMs, 'NX') : client.set(name, value, 'PX', ttlMs),
        )
        .catch(ignore)
      return (written === null ? await get(tenant, key) : undefined) ?? value
    },
    delete: (tenant, key) => link.run((client) => client.del(noteKey(tenant, key))).then(ignore, ignore),
  }
}

function ignore(): undefined {}
