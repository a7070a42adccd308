import { conformance } from './suite.ts';
import { CODE_MODE_MODEL } from './tools.ts';

conformance({
  options: { provider: 'codex', model: CODE_MODE_MODEL },
  can: ['usage', 'apiErrors', 'commands', 'questions'],
});
