import { conformance } from './suite.ts';

// test/acp has its own test for what is left out here.
conformance({
  options: { provider: 'acp', command: 'codex-acp' },
  can: ['usage', 'apiErrors', 'commands'],
  standIn: 'acp',
  without: [
    // ACP has no way to say that "/clear" is text, so an invisible character goes before it.
    'sends any prompt as text',
    // ACP reports tokens only when the turn ends.
    'stops a turn that would call tools for ever',
    // codex-acp doesn't ask about a command that stays in its sandbox, or report one that the sandbox blocks.
    'lets a function refuse a command',
    'changes nothing without approval',
    'gives each command and its tool call an id',
    // ACP has no message for a change of model.
    'names the model that answered',
  ],
});
