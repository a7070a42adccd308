// The way out of a private network, for HTTP and HTTPS. It goes on through the user's own proxy, if they have one.
import { createServer, type IncomingMessage, request, type RequestOptions, type Server } from 'node:http';
import { request as secureRequest } from 'node:https';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Environment } from '../common/options.ts';

export function splice(a: Duplex, b: Duplex): void {
  a.on('error', () => b.destroy())
    .on('close', () => b.end())
    .pipe(b);
  b.on('error', () => a.destroy())
    .on('close', () => a.end())
    .pipe(a);
}

/** A proxy that doesn't listen. Give it each socket as a `connection` event. */
export function createProxy(env: Environment): Server {
  const server = createServer({ requestTimeout: 0 }, (incoming, outgoing) => {
    const target = URL.parse(incoming.url ?? '');
    if (target?.protocol !== 'http:') return void outgoing.writeHead(400).end();
    const { method, headers } = incoming;
    const next = proxyFor(target, env);
    const onward = next
      ? through(next, { method, headers, path: target.href })
      : request(target, { method, headers, agent: false });
    onward.on('response', response =>
      response
        .on('error', () => outgoing.destroy())
        .pipe(outgoing.writeHead(response.statusCode!, response.rawHeaders)),
    );
    onward.on('error', error =>
      outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(502).end(error.message),
    );
    outgoing.on('close', () => onward.destroy());
    incoming.pipe(onward);
  });

  return server.on('connect', ({ url }: IncomingMessage, socket: Duplex, head: Buffer) => {
    const refuse = (status = 502): void => void socket.end(`HTTP/1.1 ${status} No Tunnel\r\n\r\n`);
    const join = (remote: Duplex): void => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      remote.write(head);
      splice(socket, remote);
    };
    socket.on('error', () => {});
    const target = URL.parse(`https://${url}`);
    if (!target) return refuse(400);
    const next = proxyFor(target, env);
    if (!next) {
      const remote = connect(Number(target.port || 443), hostOf(target), () =>
        join(remote.removeAllListeners('error')),
      );
      return void remote.on('error', () => refuse());
    }
    through(next, { method: 'CONNECT', path: url, headers: { host: url } })
      .on('connect', ({ statusCode }: IncomingMessage, remote: Duplex, early: Buffer) => {
        remote.unshift(early);
        if (statusCode === 200) return join(remote);
        remote.destroy();
        refuse(statusCode);
      })
      .on('error', () => refuse())
      .end();
  });
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

function proxyFor(target: URL, env: Environment): URL | undefined {
  const variable = (name: string): string => env[name] || env[name.toUpperCase()] || '';
  const proxy = variable(`${target.protocol.slice(0, -1)}_proxy`) || variable('all_proxy');
  const isExempt = variable('no_proxy')
    .split(/[\s,]+/)
    .some(
      name =>
        name === '*' ||
        [hostOf(target), target.host].some(host => `.${host}`.endsWith(`.${name.replace(/^\*?\./, '')}`)),
    );
  return (proxy && !isExempt && URL.parse(proxy.includes('://') ? proxy : `http://${proxy}`)) || undefined;
}

function through(proxy: URL, options: RequestOptions): ReturnType<typeof request> {
  const login =
    proxy.username && Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString('base64');
  const onward = (proxy.protocol === 'https:' ? secureRequest : request)({
    ...options,
    host: hostOf(proxy),
    port: proxy.port,
    agent: false,
  });
  return login ? onward.setHeader('proxy-authorization', `Basic ${login}`) : onward;
}
