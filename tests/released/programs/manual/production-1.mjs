import { trace } from '@opentelemetry/api';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { TurnGuard } from 'turnguard';

new NodeTracerProvider().register(); // with your exporter

const onEvent = ({ type, ...fields }) => trace.getActiveSpan()?.addEvent(`turnguard.${type}`, fields);

await trace.getTracer('agent').startActiveSpan('turn', async (span) => {
  const guard = new TurnGuard({ observe: true, onEvent });
  for (const id of ['a', 'b']) await guard.runStep([{ id, name: 'ls', args: {} }], () => 'README.md');
  console.log(span.events[0].name, span.events[0].attributes.count); // turnguard.repeat 2
  span.end();
});
