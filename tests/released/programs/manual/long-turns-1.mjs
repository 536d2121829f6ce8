import OpenAI from 'openai';
import { guardFetch } from 'turnguard/fetch';

const client = new OpenAI({ fetch: guardFetch({ maxContextTokens: 128_000 }) });
