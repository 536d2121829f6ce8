import { RepetitionWatch } from 'turnguard';

const watch = new RepetitionWatch();
let pieces = 1;
while (!watch.push('Let me check the log once more. ')) pieces += 1;
console.log(pieces); // 125
