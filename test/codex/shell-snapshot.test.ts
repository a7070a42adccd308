import { expect, test } from 'vitest';
import { snapshotOverrides } from '../../src/drivers/codex/shell-snapshot.ts';
import { directLauncher } from '../../src/process/direct.ts';
import { tempDir, writeFiles } from '../support/project.ts';

const box = { ...directLauncher, isolation: 'sandbox' };

test.for([
  ['off in a box without settings for a shell', box, {}, {}, false],
  ['kept where the box shows a .bashrc', box, { '.bashrc': 'PATH=~/bin:$PATH' }, {}, undefined],
  ["kept where zsh's settings are elsewhere", box, {}, { ZDOTDIR: '/etc/zsh' }, undefined],
  ['kept outside a box', directLauncher, {}, {}, undefined],
  ['off where it would hold a secret', directLauncher, { '.zshrc': '' }, { API_TOKEN: 'f3a9c1d7e5b2a8c4' }, false],
])("Codex's snapshot of the shell is %s", ([, launcher, files, env, setting]) => {
  const HOME = tempDir();
  writeFiles(HOME, files);

  expect(snapshotOverrides({ inheritedEnv: { HOME }, env }, launcher)['features.shell_snapshot']).toBe(setting);
});
