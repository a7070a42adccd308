import { connect } from 'node:net';
import { describe, expect, test } from 'vitest';
import { CLIS, createUser, get, listen, run, SCRIPT, startServer } from './support.ts';

const isolation = { network: 'private' };
const sh = async (step, command) => (await step.exec('sh', ['-c', command])).stdout.trim();

describe.each(CLIS)('%s', provider => {
  test("its server answers its next command and the flow's checks, and it reaches the flow's server", async () => {
    const user = await createUser();
    const hosted = await listen((_, response) => response.end('from the flow'));
    let url;

    await user.flow({ provider }, async step => {
      await run(step, startServer('from the agent'));
      url = `http://127.0.0.1:${await sh(step, 'cat port')}`;
      expect(await run(step, `${get(url)}; ${get(hosted.url)}`)).toBe('from the agent\nfrom the flow');
      expect(await sh(step, get(url))).toBe('from the agent');
      expect(await (await fetch(url)).text()).toBe('from the agent');
    });

    await expect(fetch(url)).rejects.toThrow();
  });

  test('in private networks, a live and a scripted trial both listen on a port that this machine uses too', async () => {
    const user = await createUser();
    const { port, url } = await listen((_, response) => response.end('this machine'));
    const started = [Promise.withResolvers(), Promise.withResolvers()];

    await Promise.all(
      [undefined, SCRIPT].map((script, index) =>
        user.flow({ provider, isolation, script }, async step => {
          await run(step, startServer(`trial ${index}`, port)).finally(started[index].resolve);
          await started[1 - index].promise;
          expect(await sh(step, get(url))).toBe(`trial ${index}`);
          expect((await step.verify('sh', ['-c', get(url)])).stdout.trim()).toBe(`trial ${index}`);
        }),
      ),
    );
  });
});

test('a private network reaches other hosts through its proxy, plainly and by tunnel', async () => {
  const user = await createUser();
  // Only 127.0.0.1 counts as the box's own.
  const { url } = await listen((request, response) => response.end(`got ${request.url}`), '127.0.0.2');

  await user.flow({ provider: 'scripted', isolation }, async step => {
    expect(await sh(step, `curl -s ${url}/plain; echo; curl -s --proxytunnel ${url}/tunnel`)).toBe(
      'got /plain\ngot /tunnel',
    );
    expect(await sh(step, `curl -s --noproxy '*' ${url} || echo cut off`)).toBe('cut off');
  });
});

test("a private network goes on through the user's own proxy, whose password it doesn't see", async () => {
  const site = await listen((_, response) => response.end('tunnelled'));
  const seen = [];
  const note = ({ url, headers }) => seen.push(`${url} ${atob(headers['proxy-authorization'].slice('Basic '.length))}`);
  const proxy = await listen((request, response) => (note(request), response.end('proxied')));
  proxy.server.on('connect', (request, socket) => {
    note(request);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(site.port, '127.0.0.1')).pipe(socket);
  });
  const own = `http://me:pa%40ssword1@127.0.0.1:${proxy.port}`;
  const user = await createUser({ env: { HTTP_PROXY: own, HTTPS_PROXY: own } });

  await user.flow({ provider: 'claude', isolation }, async step => {
    const output = await run(
      step,
      'curl -s http://site.test/a; echo; curl -s --proxytunnel http://site.test:81; env | grep -c ssword1',
    );
    expect(output).toBe('proxied\ntunnelled0');
  });

  expect(seen).toEqual(['http://site.test/a me:pa@ssword1', 'site.test:81 me:pa@ssword1']);
});
